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
  const unsent = new Set(failed.map(({ index }) => batch[index]))
  const reached = unsent.size === 0 ? 0 : batch.findLastIndex((record) => !unsent.has(record)) + 1
  const gaps = batch.slice(0, reached).filter((record) => unsent.has(record))
  const tail = batch.slice(reached).filter((record) => unsent.has(record))
  const passed = before + reached
  const sent = passed - gaps.length
  const inDoubt = failed.some(({ error }) => !isDefinite(error))

  const lines = [sent === 0 && !inDoubt ? 'Nothing was sent.' : `Sent ${numeral(sent)} of ${counted(total, 'event')}.`]
  if (gaps.length > 0) {
    const list = gaps.map(({ number, line }) => `event ${number} (line ${line})`).join(', ')
    lines.push(`${inDoubt ? 'Not confirmed' : 'Not sent'}: ${list}.`)
  }
  if (inDoubt && tail.length > 0) {
    lines.push(`Events ${tail[0]?.number} to ${tail.at(-1)?.number} were not confirmed, and may have arrived.`)
  }
  if (passed > 0 && passed < total) lines.push(`To go on from there, add --skip ${skipped + passed}.`)
  return lines.join('\n')
}

/** A connection that breaks may do so after the commit. */
function isDefinite(error: unknown): boolean {
  return (error instanceof ApiRefusal && error.status < 500) || (ConsumerError.is(error) && error.kind === 'permanent')
}
