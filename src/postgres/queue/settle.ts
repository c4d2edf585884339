import type { Settlement } from '../../ports/index.ts'
import type { Executor } from '../executor.ts'
import { boundedDelay } from './host.ts'
import { idsAndLeases, LeasedMessage, type LeasedRow, maskOf } from './leased.ts'
import type { Due } from './schedule.ts'

export interface Settled {
  /** By row id: the rows that were not ours. */
  lost: Record<string, true>
  /** When the first message that this put back or unblocked is due. */
  firstDue: Due | null
}

const SETTLE = `
  select settleq.settle($1::text, $2::text::bigint[], $3::text::bigint[], $4::text::jsonb) as settled`

/** Takes the messages out of their rows, and puts retries and releases back, in one statement. */
export async function settleRows(
  executor: Executor,
  queue: string,
  settlements: readonly Settlement[],
): Promise<Settled> {
  const whole: LeasedRow[] = []
  const parts: unknown[] = []
  for (const [row, own] of byRow(settlements)) {
    const back = own.filter(comesBack).map(({ kind, message, delayMs }) => ({
      at: LeasedMessage.placeOf(message),
      delay: boundedDelay(delayMs),
      why: kind,
    }))
    if (back.length === 0 && own.length === row.size) whole.push(row)
    else {
      const mask = maskOf(
        row,
        own.map(({ message }) => message),
      )
      parts.push({ id: row.id, lease: row.lease, mask, back: back.length > 0 ? back : null })
    }
  }
  const [answer] = await executor.query(SETTLE, [queue, ...idsAndLeases(whole), JSON.stringify(parts)])
  return answer?.settled as Settled
}

function comesBack(settlement: Settlement): settlement is Extract<Settlement, { delayMs: number }> {
  return settlement.kind === 'retry' || settlement.kind === 'release'
}

function byRow(settlements: readonly Settlement[]): Map<LeasedRow, Settlement[]> {
  const rows = new Map<LeasedRow, Settlement[]>()
  for (const settlement of settlements) {
    const row = LeasedMessage.rowOf(settlement.message)
    const own = rows.get(row)
    if (own) own.push(settlement)
    else rows.set(row, [settlement])
  }
  return rows
}
