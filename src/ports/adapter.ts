import type { Database } from './database.ts'
import type { NewDeadLetter } from './dead-letter.ts'
import type { Envelope } from './envelope.ts'
import type { Attributes, Message } from './message.ts'
import type { Observer } from './observer.ts'
import type { Clock } from './time.ts'

/** What `fetch` or `receive` resolves with once a finite source has nothing more to give. */
export const END_OF_QUEUE: unique symbol = Symbol.for('settleq.end-of-queue')

/** A source of messages. Write a `BasicAdapter` unless the broker has batches, delays or leases to offer. */
export type Adapter = BasicAdapter | BatchAdapter

export interface BasicMessage {
  readonly id: string
  readonly body: unknown
  readonly attempt?: number
  readonly attributes?: Attributes
}

export interface BasicAdapter {
  readonly name?: string
  start?(): unknown
  /** The next message, or nothing if there is none for now. It may wait until `signal` aborts. */
  fetch(signal: AbortSignal): Promise<BasicMessage | null | undefined | typeof END_OF_QUEUE>
  delete(message: BasicMessage): unknown
  release(message: BasicMessage): unknown
  stop?(): unknown
}

export interface AdapterCapabilities {
  /** Messages outlive the process. */
  readonly durable: boolean
  /** Every delivery uses an attempt, even one that is released unstarted. */
  readonly countsDeliveries: boolean
  /** A key's messages come in order, and no later receive gets one of that key while any is held or awaits a retry. */
  readonly ordered: boolean
  /** The most messages in one `receive` or `settle`. */
  readonly batchSize: number
  /** Whether several `receive` calls may be open together. */
  readonly parallelReceives: boolean
  /** How long a settlement may wait for others to fill its batch. */
  readonly lingerMs: number
}

export interface AdapterContext {
  readonly clock: Clock
  readonly observer: Observer
  readonly leaseMs: number
  /** The largest `maxAttempts` of the queue's consumers, if it has any. */
  readonly maxAttempts?: number
}

export interface ReceiveRequest {
  readonly max: number
  /** A soft bound on the bodies' total size; one message is always allowed. */
  readonly maxBytes: number
  /** Aborts when fetching stops. Messages that were already taken must still be returned. */
  readonly signal: AbortSignal
}

export type Settlement =
  | { readonly kind: 'ack'; readonly message: Message }
  /** Back after the delay, with the next attempt number and with `expiries` and `crashes` cleared. */
  | { readonly kind: 'retry'; readonly message: Message; readonly delayMs: number }
  /** Back after the delay, with no attempt used. A message that was never started has a delay of 0. */
  | { readonly kind: 'release'; readonly message: Message; readonly delayMs: number }
  /** Store the letter and remove the message, both or neither. Only for an adapter whose `database` is the store. */
  | { readonly kind: 'dead-letter'; readonly message: Message; readonly letter: NewDeadLetter }

/** A settlement that did not happen: the message has another owner now, or it failed and may be tried again. */
export type SettleFailure =
  | { readonly message: Message; readonly lost: true }
  | { readonly message: Message; readonly lost: false; readonly error: unknown }

export interface QueueDepth {
  ready: number
  delayed: number
  inFlight: number
  /** How long the oldest ready message has waited, where the queue can tell. */
  oldestAgeMs?: number
}

/** The form that the engine works with. Each `Message` passed back is the very object that `receive` gave. */
export interface BatchAdapter {
  readonly name: string
  /** For `/internal/info`: `memory`, `postgres`, `sqs` and so on. */
  readonly kind: string
  /** Read after `start`. */
  readonly capabilities: AdapterCapabilities
  /** The database that holds the messages, if one does. */
  readonly database?: Database
  /** Why the queue has no default codec, if it has none. */
  readonly needsCodec?: string
  /** Each `start` is followed by one `stop`. Several consumers may share an adapter, and may start it again. */
  start?(context: AdapterContext): Promise<void>
  /** Waits for messages. Resolves with none after an abort, and at least every 30 s to show that it is alive. */
  receive(request: ReceiveRequest): Promise<readonly Message[] | typeof END_OF_QUEUE>
  /** Resolves with the entries that did not happen. After a rejection it is called again with the same entries. */
  settle(settlements: readonly Settlement[]): Promise<readonly SettleFailure[]>
  /** Renews leases, and resolves with the messages that are no longer ours. Absent where leases never run out. */
  readonly extend?: (messages: readonly Message[]) => Promise<readonly Message[]>
  /** Durably adds one to the message's `crashes`; a release takes that back. False if it is no longer ours. */
  recordStart?(message: Message): Promise<boolean>
  /** Adds what the broker knows of this delivery to the decoded event. */
  annotate?(event: Envelope, message: Message): Envelope
  depth?(): Promise<QueueDepth>
  stop?(): Promise<void>
}
