import type { StandardSchemaV1 } from '@standard-schema/spec'
import type { FailureKind } from './consumer-error.ts'
import type { Database } from './database.ts'
import type { Envelope } from './envelope.ts'
import type { Codec, Message } from './message.ts'
import type { Observer } from './observer.ts'
import type { Producer, QueueBinding, Sink } from './sink.ts'
import type { Duration } from './time.ts'

export interface Context<Deps = unknown> {
  /** From 1. */
  readonly attempt: number
  /** Aborts on a timeout, a lost lease or a spent shutdown budget. */
  readonly signal: AbortSignal
  readonly deps: Deps
  readonly message: Message
  readonly send: Producer['send']
  /** Ends the handler and puts the message back for later, without using an attempt. */
  readonly snooze: (duration: Duration) => never
}

/** Where a handler is about to run. */
export interface HandlerSite {
  readonly queue: string
  readonly consumer: string
  readonly database: Database | undefined
  readonly observer: Observer
  /** The consumer's `timeout`. */
  readonly timeoutMs: number
  /** Whether the handler's return value is published. */
  readonly emits: boolean
  /** What `ctx.send` uses for a queue's name, or for none. */
  sinkFor(queue: string | undefined): Sink
}

export interface Handler<Payload = unknown, Deps = unknown> {
  (event: Envelope<Payload>, ctx: Context<Deps>): unknown
  /** For wrappers such as `transactional`: gives the function to run at this site, or throws if it cannot work there. */
  readonly attach?: (site: HandlerSite) => (event: Envelope<Payload>, ctx: Context<Deps>) => unknown
}

export interface RetryOptions {
  /** Runs of the handler in all. Default 4. */
  maxAttempts?: number
  /** The wait after the first failure. Default `'5s'`. */
  delay?: Duration
  /** What each further wait is multiplied by. Default 8. */
  factor?: number
  /** The longest wait that backoff reaches. Default `'1h'`. */
  maxDelay?: Duration
}

export interface EmitOptions<Deps = unknown> {
  to: Sink | QueueBinding | ((deps: Deps) => Sink | QueueBinding)
  topic: string
  codec?: Codec
}

interface ConsumerSettings<Deps> {
  name: string
  /** A topic, a prefix such as `'invoice.*'`, `'*'`, or a list of these. */
  topic: string | readonly string[]
  /** Takes only the events that no other consumer of the queue matches. */
  fallback?: boolean
  retry?: RetryOptions
  /** Aborts `ctx.signal` and counts as a transient failure. Default `'5m'`. */
  timeout?: Duration
  /** Classes the application's own errors. What it leaves unclassed is transient. */
  classify?: (error: unknown) => FailureKind | undefined
  /** Publishes the handler's return value, if any, before the message is acked. */
  emit?: EmitOptions<Deps>
}

export interface EventConsumer<Payload = unknown, Deps = unknown> extends ConsumerSettings<Deps> {
  /** Any Standard Schema. A payload that fails it is a dead letter at once. */
  schema?: StandardSchemaV1<unknown, Payload>
  handle: Handler<Payload, Deps>
}

/** A consumer of any payload that can work with `Deps`. */
export interface AnyConsumer<Deps = never> extends ConsumerSettings<Deps> {
  schema?: StandardSchemaV1
  handle: (event: Envelope<never>, ctx: Context<Deps>) => unknown
}
