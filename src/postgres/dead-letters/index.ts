import type { NewDeadLetter } from '../../ports/index.ts'
import { type Dialect, RECORDED_COLUMNS, type SqlValue } from '../../sql/dialect.ts'
import { SqlDeadLetters } from '../../sql/store.ts'
import type { Executor } from '../executor.ts'

const POSTGRES: Dialect = {
  table: 'settleq.dead_letters',
  claims: 'settleq.dead_letter_claims',
  now: 'now()',
  lock: 'for update',
  // Hyperdrive serves a read from its cache, up to 75 s old, unless the text names a function such as this.
  uncached: 'now() is not null',
  parameter: (position, value) => `$${position}::${typeof value === 'number' ? 'float8' : 'text'}`,
  idAmong: (list) => `id = any(string_to_array(${list}, ',')::bigint[])`,
  fromMs: (ms) => `to_timestamp(${ms} / 1000)`,
  toMs: (time) => `round(date_part('epoch', ${time}) * 1000)`,
  nowPlus: (ms) => `now() + ${ms} * interval '1 millisecond'`,
  roundDown: (time, stepMs) => `floor(date_part('epoch', ${time}) / ${stepMs / 1000}) * ${stepMs}`,
  contains: (column, text) => `strpos(lower(${column} collate "C"), ${text}) > 0`,
}

const INSERT = `insert into settleq.dead_letters (local, ${RECORDED_COLUMNS.join(', ')})
  select $2::boolean, ${RECORDED_COLUMNS.join(', ')} from json_populate_recordset(null::settleq.dead_letters, $1::text::json)
  on conflict (queue, message_id) do nothing`

async function insert(executor: Executor, letters: readonly NewDeadLetter[], local: boolean): Promise<void> {
  if (letters.length > 0) await executor.query(INSERT, [JSON.stringify(letters), local])
}

/** For a queue of this database, inside the transaction that removes the messages. */
export function insertDeadLetters(executor: Executor, letters: readonly NewDeadLetter[]): Promise<void> {
  return insert(executor, letters, true)
}

export class PostgresDeadLetters extends SqlDeadLetters {
  readonly #executor: Executor

  constructor(executor: Executor) {
    super(POSTGRES)
    this.#executor = executor
  }

  record(letters: readonly NewDeadLetter[]): Promise<void> {
    return insert(this.#executor, letters, false)
  }

  protected query<Row>(text: string, values: readonly SqlValue[]): Promise<Row[]> {
    return this.#executor.query(text, values)
  }
}
