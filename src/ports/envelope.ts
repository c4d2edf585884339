/** An event as a handler sees it. Fields beyond these are kept. */
export interface Envelope<Payload = unknown> {
  event_id: string
  topic: string
  payload: Payload
  occurred_at?: string
  /** Events with one key run one at a time. */
  key?: string
  meta?: Record<string, unknown>
  [field: string]: unknown
}

/** An event to send. A missing `event_id` or `occurred_at` is filled in. */
export interface NewEvent<Payload = unknown> {
  event_id?: string
  topic: string
  payload?: Payload
  occurred_at?: string
  key?: string
  meta?: Record<string, unknown>
  [field: string]: unknown
}
