import type { Target } from '../core/producer.ts'
import { loadResources } from '../native/resources/index.ts'
import { type Queue, SettleqError, type Sink } from '../ports/index.ts'
import { type CodecName, codecFor } from './codec.ts'

/** A YAML file of resources, as the commands use it. `name` is the value of `--queue`. */
export interface ResourceFile {
  adapter(name: string | undefined): Queue
  target(name: string | undefined, codec: CodecName | undefined): Target
  /** By the name that its dead letters record, which for SQS is not the resource's. */
  queueCalled(queueName: string): Sink | undefined
  close(): Promise<void>
}

export async function openResources(path: string): Promise<ResourceFile> {
  const resources = await loadResources(path)
  const all = resources.names.map((name) => resources.get(name) as Partial<Queue> | undefined)

  function required(name: string | undefined): string {
    if (name !== undefined) return name
    throw new SettleqError(
      'INVALID_OPTION',
      `Name a resource with --queue. ${path} has: ${resources.names.join(', ')}.`,
    )
  }

  return {
    adapter: (name) => resources.queue(required(name)),
    target(given, codec): Target {
      const name = required(given)
      const sink: Sink & Partial<Queue> = resources.sink(name)
      if (sink.capabilities?.durable === false) {
        throw new SettleqError('UNSAFE_STORAGE', `"${name}" is in memory, so its messages would end with this command.`)
      }
      if (sink.needsCodec && !codec) {
        throw new SettleqError('INVALID_OPTION', `Say with --codec what form the consumers of "${name}" expect.`)
      }
      return { name, kind: sink.kind ?? 'resource', sink, codec: codecFor(codec) }
    },
    queueCalled(queueName): Sink | undefined {
      const queues = all.filter((queue) => queue?.name === queueName && queue.capabilities?.durable && queue.send)
      if (queues.length <= 1) return queues[0] as Sink | undefined
      throw new SettleqError('REPLAY_REFUSED', `${path} has several queues called "${queueName}". Leave only one.`)
    },
    close: () => resources.close(),
  }
}
