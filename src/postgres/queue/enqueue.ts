import type { SendResult } from '../../ports/index.ts'
import type { Executor } from '../executor.ts'
import { BETWEEN_ENTRIES, BETWEEN_ROWS } from './entries.ts'
import type { NewRow } from './rows.ts'

const STORED: SendResult = { ok: true }
const DUPLICATE: SendResult = { ok: true, duplicate: true }

const INSERT_ROW = `
  insert into settleq.messages (queue, size, due_at, key, bodies)
  values ($1::text, $2::smallint, settleq.after($3::float8), $4::text, $5::text)
  returning settleq.wake(queue, due_at)`

// Text in and text out, so that any client's parsers leave it alone.
const INSERT_ROWS = `
  select array_to_string(settleq.enqueue($1::text, $2::text::jsonb, $3::text), ',') as duplicates`

/** Stores the rows in one statement, and gives each message its result. */
export async function enqueue(
  executor: Pick<Executor, 'query'>,
  queue: string,
  rows: readonly NewRow[],
): Promise<void> {
  const [{ messages }] = rows as [NewRow]
  const { delayMs, key, uniqueId } = messages[0]
  let duplicates: Set<string> | undefined
  if (rows.length === 1 && uniqueId === null) {
    await executor.query(INSERT_ROW, [queue, messages.length, delayMs, key, bodiesOf({ messages })])
  } else {
    const parameters = [queue, JSON.stringify(describe(rows)), rows.map(bodiesOf).join(BETWEEN_ROWS)]
    const [answer] = await executor.query<{ duplicates: string | null }>(INSERT_ROWS, parameters)
    duplicates = new Set(answer?.duplicates?.split(','))
  }
  rows.forEach((row, index) => {
    const result = duplicates?.has(String(index)) ? DUPLICATE : STORED
    for (const message of row.messages) message.result = result
  })
}

function bodiesOf({ messages }: Pick<NewRow, 'messages'>): string {
  return messages.map(({ entry }) => entry).join(BETWEEN_ENTRIES)
}

function describe(rows: readonly NewRow[]): unknown[] {
  // A row can start out parked only behind one that is sure to be stored with it.
  const keysAhead = new Set<string | null>()
  return rows.map(({ messages }) => {
    const { delayMs, key, uniqueId } = messages[0]
    const parked = keysAhead.has(key)
    if (key !== null && uniqueId === null) keysAhead.add(key)
    return [messages.length, delayMs, key, uniqueId, parked]
  })
}
