import { randomUUID } from 'node:crypto'
import { type AppOptions, createApp } from '../http/index.ts'
import { SettleqError, type Sink, type StoredLetter } from '../ports/index.ts'
import type { Transport } from './api.ts'
import { openExisting } from './database.ts'
import { reasonOf } from './failure.ts'
import { DEFAULT_QUEUE, databaseSpec, describePlace, type PlaceOptions } from './place.ts'
import { say } from './terminal.ts'

/** The HTTP app in this process, on the database itself. */
export async function directTransport(options: PlaceOptions): Promise<Transport> {
  const spec = databaseSpec(options)
  const resources = options.resources
    ? await (await import('./resources.ts')).openResources(options.resources)
    : undefined
  const database = await openExisting(spec)
  const token = randomUUID()

  // Any name is a valid queue here, so going by the name would put another broker's letter where nobody reads it.
  function replayTo({ local, queue }: StoredLetter): Sink {
    const sink = local ? database.queue(queue) : resources?.queueCalled(queue)
    if (sink) return sink
    throw new SettleqError(
      'REPLAY_REFUSED',
      `Its queue "${queue}" is not in this database. Replay it with --url, or with --resources that name that queue.`,
    )
  }

  async function queueNames(): Promise<string[]> {
    const names = await database.queueNames()
    // With no queue at all, the depths would read as unknown and not as zero.
    return names.length > 0 ? names : [DEFAULT_QUEUE]
  }

  const application: AppOptions['application'] = {
    targetFor(): never {
      throw new SettleqError('UNSUPPORTED', 'Nothing is sent through this app.')
    },
    observer(seen): void {
      // A failed request reaches the caller anyway.
      if (seen.type === 'fault' && seen.operation !== 'request')
        void say(`${seen.operation} failed: ${reasonOf(seen.error)}`)
    },
  }
  const shared = {
    http: { routes: 'admin', token, basePath: '' },
    runtime: 'cli',
    database,
    application,
    replayTo,
  } as const

  return {
    place: describePlace(spec),
    async fetch(path: string, init: RequestInit): Promise<Response> {
      // Finding the queues reads every message, and only this route needs them.
      const names = path.startsWith('/internal/stats') ? await queueNames() : []
      const app = createApp({ ...shared, queues: names.map((name) => database.queue(name)) })
      const headers = { ...init.headers, authorization: `Bearer ${token}` }
      return app.fetch(new Request(`http://localhost${path}`, { ...init, headers }))
    },
    async close(): Promise<void> {
      await Promise.all([resources?.close(), database.close()])
    },
  }
}
