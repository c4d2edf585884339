import type {
  Adapter,
  ApplicationOptions,
  BatchAdapter,
  Codec,
  DeadLetterRecorder,
  Duration,
  Message,
  NewDeadLetter,
  QueueOptions,
} from '../ports/index.ts'
import type { DatabaseSpec, OpenOptions } from './open-database.ts'
import type { ShutdownOptions } from './shutdown.ts'

/** A broker's own dead-letter queue. With `record`, it can stand in for a database. */
export interface DeadLetterQueue extends BatchAdapter, Partial<DeadLetterRecorder> {
  /** Throws if it cannot serve `source`. Both have started. With `records`, dead letters will be sent to it. */
  checkSource?(source: BatchAdapter, records: boolean): void
  /** The letter for one of its messages, which came from `queue`. It never throws. */
  letterOf?(message: Message, queue: string, codec: Codec): NewDeadLetter
}

export interface QueueEntry<Deps = unknown> extends QueueOptions<Deps> {
  adapter?: Adapter
  /** Alone, the queue of that name in `database`. It also names an adapter that has no name. */
  name?: string
  /** With a database, what the broker moved here is drained into it. With none, dead letters are sent here. */
  dlq?: Adapter | DeadLetterQueue
}

export interface ServiceOptions<Deps = unknown> extends ApplicationOptions<Deps>, OpenOptions {
  /** By default the queue `events` in `database`. */
  queues?: readonly QueueEntry<Deps>[]
  /** By default `embedded:.settleq`, except in production or with a remote queue, where it must be named. */
  database?: DatabaseSpec
  /** No server without it. With 0 a free port is chosen: see `service.url`. */
  port?: number
  /** Default `'127.0.0.1'`. */
  host?: string
  /** Your own routes, such as a Hono app's `fetch`. It gets every request but `/healthz` and `/internal/…`. */
  routes?: (request: Request) => Response | Promise<Response>
  /** How long a dead process keeps its messages. Default `'30s'`. */
  lease?: Duration
  shutdown?: ShutdownOptions
}

const SHARED_FIELDS = ['consumers', 'concurrency', 'breaker', 'rateLimit'] as const

export const ENTRY_FIELDS = [...SHARED_FIELDS, 'adapter', 'name', 'dlq', 'codec', 'unroutable', 'ordered'] as const

export const SERVICE_FIELDS = [
  ...SHARED_FIELDS,
  ...(['queues', 'database', 'migrate', 'deps', 'retry', 'lease', 'shutdown'] as const),
  ...(['port', 'host', 'http', 'routes', 'logger', 'onError', 'onDeadLetter'] as const),
] as const
