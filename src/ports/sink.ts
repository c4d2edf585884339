import type { Database } from './database.ts'
import type { NewEvent } from './envelope.ts'
import type { OutgoingMessage } from './message.ts'
import type { Duration } from './time.ts'

/** A failure's `error` is a permanent `ConsumerError` when sending again cannot help. Anything else is transient. */
export type SendResult =
  { readonly ok: true; readonly duplicate?: boolean } | { readonly ok: false; readonly error: unknown }

/** A `postgres` transaction, or any client with `query(text, params)`. */
export type Transaction =
  | { query(text: string, params: never[]): PromiseLike<unknown> }
  | { unsafe(text: string, params: never[]): PromiseLike<unknown> }

/** Somewhere to send messages: a queue or a topic. */
export interface Sink {
  /** One result for each message, in order, once the broker has stored or refused it. A rejection fails them all. */
  send(messages: readonly OutgoingMessage[], tx?: Transaction): Promise<readonly SendResult[]>
  /** Why this message could never be taken, such as its size, or nothing if it can be. */
  refusal?(message: OutgoingMessage): string | undefined
  /** Resolves once everything handed to `send` has its result. */
  flush?(): Promise<void>
  readonly supports?: { readonly unique?: boolean; readonly tx?: boolean }
  /** The database that holds the messages, if one does. */
  readonly database?: Database
}

/** A Cloudflare Queues producer binding, as far as settleq uses it. */
export interface QueueBinding {
  sendBatch(
    messages: { body: unknown; contentType?: 'text' | 'bytes' | 'json'; delaySeconds?: number }[],
  ): Promise<unknown>
}

export interface SendOptions {
  /** By default the first queue, or in a handler the queue that the event came from. */
  queue?: string
  delay?: Duration
  /** Skip the event if one with its `event_id` is already waiting. Postgres and memory queues only. */
  unique?: boolean
  /** Commit or roll back with this transaction. Postgres queue only. */
  tx?: Transaction
}

export interface SendReceipt {
  event_id: string
  /** True when `unique` found the event already waiting, so that nothing was added. */
  duplicate: boolean
}

export interface Producer {
  /** Resolves once the message is stored. */
  send(event: NewEvent, options?: SendOptions): Promise<SendReceipt>
  /** Resolves once all are stored. Rejects with a `SendError` that tells which were not. */
  sendBatch(events: readonly NewEvent[], options?: SendOptions): Promise<SendReceipt[]>
}
