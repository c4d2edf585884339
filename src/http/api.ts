// The JSON of every route. Types only, so that the dashboard and the CLI can share them.
import type { Database, ErrorCode, QueueDepth } from '../ports/index.ts'

export type * from '../core/triage/types.ts'
export type { DeadLetter, DeadLetterGroup, ErrorDetail, LetterSummary } from '../ports/index.ts'

/** The body of every response with a status from 400. */
export interface ApiError {
  error: {
    code: ErrorCode
    message: string
    /** From `inject-event`, when only some events were stored: those that were not. */
    failed?: { index: number; event_id: string }[]
  }
}

/** `GET /healthz`, when all is well. */
export interface Health {
  status: 'ok'
}

/** `GET /internal/info`. */
export interface Info {
  runtime: string
  /** The kind of the first queue: `memory`, `postgres`, `sqs`, `cloudflare` and so on. */
  queue: string | null
  store: Database['kind'] | null
}

export interface QueueStats {
  name: string
  kind: string
  /** Null where the queue cannot tell, or cannot be reached. */
  depth: QueueDepth | null
  /** Its unresolved dead letters. Null without a database. */
  dead: number | null
}

/** `GET /internal/stats`. The depths are sums over the queues that can tell, and null if none can. */
export interface Stats {
  ready: number | null
  delayed: number | null
  inFlight: number | null
  /** Every unresolved dead letter of the store. Null without a database. */
  dead: number | null
  queues: QueueStats[]
}

/** `POST /internal/inject-event?queue=&delay=&unique=`, with status 202. */
export interface Injected {
  event_ids: string[]
  /** With `unique=true`: those of `event_ids` that were already waiting. */
  duplicates?: string[]
}

/** `POST /internal/probes/queue-raw?queue=`, with status 202. */
export interface RawQueued {
  bytes: number
}
