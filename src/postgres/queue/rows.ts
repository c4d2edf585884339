import { indexableId } from '../../core/text.ts'
import { ConsumerError, type OutgoingMessage, type SendResult } from '../../ports/index.ts'
import { toEntry } from './entries.ts'
import { boundedDelay } from './host.ts'

// A claim that takes part of a row reads all of it, so rows stay small.
const MOST_MESSAGES_IN_A_ROW = 256
const MOST_TEXT_IN_A_ROW = 64_000

/** A message on its way in, and the place for its result. */
export interface Outgoing {
  readonly entry: string
  readonly delayMs: number
  readonly key: string | null
  readonly uniqueId: string | null
  result: SendResult | undefined
}

export interface NewRow {
  readonly messages: [Outgoing, ...Outgoing[]]
  length: number
}

export function toOutgoing(message: OutgoingMessage): Outgoing {
  const { unique, envelope } = message
  const key = message.key == null ? null : indexableId(message.key)
  const uniqueId = unique && envelope ? indexableId(envelope.event_id) : null
  const delayMs = boundedDelay(message.delayMs)
  try {
    const entry = toEntry(message, key === null || key === message.key ? undefined : message.key)
    return { entry, delayMs, key, uniqueId, result: undefined }
  } catch (cause) {
    return { entry: '', delayMs, key, uniqueId, result: refused(cause) }
  }
}

export function refused(cause: unknown): SendResult {
  const message = `The Postgres queue cannot store this message: ${(cause as Error).message}`
  return { ok: false, error: ConsumerError.permanent(message, { cause }) }
}

/** Neighbours with the same delay share a row, unless they have a key or a unique id. */
export function packRows(messages: readonly Outgoing[]): NewRow[] {
  const rows: NewRow[] = []
  let open: NewRow | undefined
  for (const message of messages) {
    if (message.result) continue
    const { entry, delayMs, key, uniqueId } = message
    const shares = key === null && uniqueId === null
    if (
      shares &&
      open?.messages[0].delayMs === delayMs &&
      open.messages.length < MOST_MESSAGES_IN_A_ROW &&
      open.length + entry.length <= MOST_TEXT_IN_A_ROW
    ) {
      open.messages.push(message)
      open.length += entry.length
    } else {
      const row: NewRow = { messages: [message], length: entry.length }
      rows.push(row)
      open = shares ? row : undefined
    }
  }
  return rows
}
