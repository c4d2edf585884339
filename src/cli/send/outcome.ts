import { ConsumerError, type FailedSend } from '../../ports/index.ts'
import { ApiRefusal } from '../api.ts'
import { counted, numeral } from '../terminal.ts'
import type { JsonRecord } from './records.ts'

interface Stop {
  readonly total: number
  readonly skipped: number
  /** How many events the finished batches held. */
  readonly before: number
  /** The batch that `failed` refers to. */
  readonly batch: readonly JsonRecord[]
  readonly failed: readonly FailedSend[]
}

/** Exactly which events a send that stopped midway has left unsent, and how to go on. */
export function describeStop({ total, skipped, before, batch, failed }: Stop): string {
  const unsent = failed.map(({ index }) => batch[index] as JsonRecord)
  const partly = unsent.length > 0 && unsent.length < batch.length
  const passed = before + (partly ? batch.length : 0)
  const sent = passed - (partly ? unsent.length : 0)
  const inDoubt = failed.some(({ error }) => !isDefinite(error))

  const lines = [sent === 0 && !inDoubt ? 'Nothing was sent.' : `Sent ${numeral(sent)} of ${counted(total, 'event')}.`]
  if (partly) {
    const list = unsent.map(({ number, line }) => `event ${number} (line ${line})`).join(', ')
    lines.push(`${inDoubt ? 'Not confirmed' : 'Not sent'}: ${list}.`)
  } else if (inDoubt) {
    lines.push(`Events ${unsent[0]?.number} to ${unsent.at(-1)?.number} were not confirmed, and may have arrived.`)
  }
  if (passed > 0 && passed < total) lines.push(`To go on from there, add --skip ${skipped + passed}.`)
  return lines.join('\n')
}

/** A connection that breaks may do so after the commit. */
function isDefinite(error: unknown): boolean {
  return (error instanceof ApiRefusal && error.status < 500) || (ConsumerError.is(error) && error.kind === 'permanent')
}
