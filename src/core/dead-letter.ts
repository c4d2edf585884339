import type { Attributes, DeadLetterReason, Envelope, Message, NewDeadLetter, StoredBody } from '../ports/index.ts'
import { storeBody } from './body.ts'
import { describeError, summarise } from './describe-error.ts'
import { fingerprint } from './fingerprint.ts'
import { render } from './render.ts'
import { cleanText, digest, indexableId } from './text.ts'
import { traceIdOf } from './tracing.ts'

const LONGEST_LABEL = 256

export interface Failure {
  readonly queue: string
  readonly message: Message
  /** Absent when the body did not decode. */
  readonly event?: Envelope
  readonly consumer?: string
  readonly reason: DeadLetterReason
  readonly error: unknown
}

/** A row that any store accepts, whatever the message and the error hold. */
export function buildDeadLetter({ queue, message, event, consumer, reason, error }: Failure): NewDeadLetter {
  const stored = storeBody(message.body)
  const detail = describeError(error)
  const key = message.key ?? event?.key
  return {
    queue,
    message_id: indexableId(message.id),
    topic: cleanText(event?.topic ?? queue, LONGEST_LABEL),
    event_id: event ? indexableId(event.event_id) : null,
    // The queue orders by the same form of the key, so a replay rejoins its key even when this is not the original.
    key: key == null ? null : indexableId(key),
    consumer: consumer === undefined ? null : cleanText(consumer, LONGEST_LABEL),
    attributes: storeAttributes(message.attributes),
    ...stored,
    reason,
    attempts: reason === 'broker' ? null : message.attempt,
    error: summarise(detail),
    error_detail: detail,
    fingerprint: fingerprint(reason, detail),
    body_hash: hashBody(stored),
    trace_id: traceIdOf(event),
  }
}

export function hashBody({ body }: Pick<StoredBody, 'body'>): string {
  return digest(body)
}

function storeAttributes(attributes: Attributes | undefined): Attributes | null {
  if (!attributes || Object.keys(attributes).length === 0) return null
  const clean = (text: string): string => cleanText(text, Number.POSITIVE_INFINITY)
  return JSON.parse(render(attributes), (_name, value: unknown) => {
    if (typeof value === 'string') return clean(value)
    if (typeof value !== 'object' || value === null || Array.isArray(value)) return value
    return Object.fromEntries(Object.entries(value).map(([name, member]) => [clean(name), member]))
  })
}
