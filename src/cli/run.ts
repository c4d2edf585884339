import { createService, type QueueEntry } from '../native/index.ts'
import { SettleqError } from '../ports/errors.ts'
import { type CodecName, codecFor } from './codec.ts'
import { loadConsumerModule } from './consumer-module.ts'
import { DEFAULT_QUEUE, namedDatabase, type PlaceOptions } from './place.ts'
import { say } from './terminal.ts'

interface RunOptions extends PlaceOptions {
  queue?: string
  codec?: CodecName
  concurrency?: number
  port?: number
  host?: string
}

export async function run(path: string, flags: RunOptions): Promise<void> {
  const { consumers, deps, options } = await loadConsumerModule(path)
  const { database, queue, codec, resources: file, ...serverFlags } = flags
  const namesQueue = Boolean(file || queue || codec)
  if (namesQueue && options.queues) {
    // Replacing them would drop their adapters, codecs and policies, or consume another queue altogether.
    throw new SettleqError('INVALID_OPTION', `${path} sets its own queues. Leave out --queue, --codec and --resources.`)
  }
  const resources = file ? await (await import('./resources.ts')).openResources(file) : undefined
  const entry: QueueEntry = {
    ...(resources ? { adapter: resources.adapter(queue) } : { name: queue ?? DEFAULT_QUEUE }),
    codec: codec && codecFor(codec),
  }
  const service = createService({
    ...options,
    ...serverFlags,
    consumers,
    deps: typeof deps === 'function' ? await deps() : deps,
    queues: namesQueue ? [entry] : options.queues,
    database: database ?? options.database ?? namedDatabase(flags),
  })

  // `run` comes first, so that a signal during start-up is already graceful. It also reports a start that fails.
  const running = service.run()
  const announce = (): Promise<void> =>
    say(`Running ${consumers.map(({ name }) => name).join(', ')}${service.url ? `; serving ${service.url}` : ''}`)
  service.start().then(announce, () => {})
  await running.finally(() => resources?.close())
}
