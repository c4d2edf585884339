import type { Attributes } from './message.ts'

export const DEAD_LETTER_REASONS = ['permanent', 'undecodable', 'exhausted', 'unroutable', 'crashed', 'broker'] as const
export type DeadLetterReason = (typeof DEAD_LETTER_REASONS)[number]

export const DEAD_LETTER_STATUSES = ['dead', 'replayed', 'discarded'] as const
export type DeadLetterStatus = (typeof DEAD_LETTER_STATUSES)[number]

/** Anything thrown, reduced to bounded text that every store accepts. */
export interface ErrorDetail {
  name: string
  message: string
  code?: string
  stack?: string
  cause?: ErrorDetail
  /** The members of an `AggregateError`. */
  errors?: ErrorDetail[]
}

/** A body in a form that a text column holds exactly. */
export interface StoredBody {
  body: string
  body_encoding: 'utf8' | 'base64'
  /** `v8` is a value that JSON cannot hold: `body` is then only a readable rendering, and cannot be replayed as it is. */
  content_type: 'text' | 'bytes' | 'json' | 'v8'
}

/** A finished row. Every string is well formed and free of NUL, and all but `body` are bounded. */
export interface NewDeadLetter extends StoredBody {
  queue: string
  /** With `queue`, what makes a letter be recorded once. */
  message_id: string
  topic: string
  event_id: string | null
  key: string | null
  consumer: string | null
  attributes: Attributes | null
  reason: DeadLetterReason
  attempts: number | null
  error: string
  error_detail: ErrorDetail | null
  /** Equal for letters that failed in the same way. It is the `group` of the API. */
  fingerprint: string
  /** With `queue`, links a letter to the earlier failures of its body. */
  body_hash: string
  trace_id: string | null
}

/** A row as the API gives it. Times are ISO 8601 in UTC. */
export interface DeadLetter extends NewDeadLetter {
  id: string
  received_at: string
  status: DeadLetterStatus
  /** When it was replayed or discarded. */
  resolved_at: string | null
  /** What was sent in place of `body`, if it was edited for its replay. */
  edited_body: string | null
}
