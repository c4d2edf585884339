import type { NewDeadLetter } from './dead-letter.ts'

/** Which message an event is about. */
export interface Subject {
  readonly queue: string
  readonly messageId: string
  readonly attempt: number
  readonly consumer: string | undefined
  readonly topic: string | undefined
  readonly eventId: string | undefined
}

export type Observation =
  /** A handler ended, however it did. */
  | {
      readonly type: 'ran'
      readonly queue: string
      readonly consumer: string
      readonly ms: number
      readonly ok: boolean
    }
  | { readonly type: 'retry'; readonly subject: Subject; readonly error: unknown; readonly delayMs: number }
  /** Put back with no attempt used: snoozed, or failed during an outage. */
  | { readonly type: 'postponed'; readonly subject: Subject; readonly delayMs: number }
  /** The letter is safe in the store, or on its way there through a DLQ. */
  | { readonly type: 'dead-letter'; readonly letter: NewDeadLetter; readonly error: unknown }
  | { readonly type: 'breaker'; readonly queue: string; readonly open: boolean }
  /** Our own work failed: a poll, a settlement, a request. */
  | { readonly type: 'fault'; readonly operation: string; readonly queue?: string; readonly error: unknown }
  | { readonly type: 'warning'; readonly message: string; readonly queue?: string }

/** The one stream behind logs, metrics and hooks. The observer that adapters are given never throws. */
export type Observer = (observation: Observation) => void

/** Called as pino is: fields first. `console` fits too. */
export interface Logger {
  info(fields: Record<string, unknown>, message: string): void
  warn(fields: Record<string, unknown>, message: string): void
  error(fields: Record<string, unknown>, message: string): void
}

export interface ErrorContext {
  /** `handle` for a failure of a message; otherwise the operation of ours that failed. */
  readonly operation: string
  readonly queue?: string
  readonly messageId?: string
  readonly topic?: string
  readonly eventId?: string
}

export interface Hooks {
  logger?: Logger
  /** Every failure, with the error as it was thrown. A failure of the hook changes nothing. */
  onError?: (error: unknown, context: ErrorContext) => unknown
  /** Every dead letter, once it is safe. A failure of the hook changes nothing. */
  onDeadLetter?: (letter: NewDeadLetter) => unknown
}
