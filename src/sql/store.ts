import type {
  DeadLetterGroup,
  LetterClaim,
  LetterPage,
  LetterRef,
  LetterResolution,
  LetterSelection,
  LetterSummary,
  NewDeadLetter,
  StoredLetter,
  SystemScope,
} from '../ports/index.ts'
import { type Dialect, RECORDED_COLUMNS, type SqlValue } from './dialect.ts'
import { Statement } from './statement.ts'

const JSON_COLUMNS: readonly string[] = ['error_detail', 'attributes']
const TIME_COLUMNS: readonly string[] = ['received_at', 'resolved_at', 'first_seen', 'last_seen']
const ALL_COLUMNS = ['id', 'received_at', 'status', ...RECORDED_COLUMNS, 'resolved_at', 'edited_body', 'local']
const SUMMARY_COLUMNS = ALL_COLUMNS.filter((column) => !['body', 'edited_body', 'attributes'].includes(column))
const BYTES = ['body', 'edited_body', 'error', ...JSON_COLUMNS]
  .map((column) => `coalesce(octet_length(cast(${column} as text)), 0)`)
  .join(' + ')
const DAY_MS = 86_400_000

/** The statements that Postgres and D1 have in common. Each operation is one statement, so each is atomic. */
export abstract class SqlDeadLetters implements SystemScope {
  readonly #dialect: Dialect

  constructor(dialect: Dialect) {
    this.#dialect = dialect
  }

  abstract record(letters: readonly NewDeadLetter[]): Promise<void>
  protected abstract query<Row>(text: string, values: readonly SqlValue[]): Promise<Row[]>

  async find(selection: LetterSelection, page: LetterPage): Promise<LetterRef[]> {
    const { table, toMs, uncached } = this.#dialect
    const refs = await this.#run<LetterRef>(
      (sql) => `select cast(id as text) as id, ${toMs('received_at')} as "receivedAt", status, ${BYTES} as bytes
        from ${table} as letter where letter.id in (${sql.page('id', selection, page)}) and ${uncached}
        order by letter.received_at, letter.id`,
    )
    return page.order === 'oldest' ? refs : refs.reverse()
  }

  get(ids: readonly string[]): Promise<StoredLetter[]> {
    return this.#read(ALL_COLUMNS, ids)
  }

  summaries(ids: readonly string[]): Promise<LetterSummary[]> {
    return this.#read(SUMMARY_COLUMNS, ids)
  }

  async lastId(): Promise<string> {
    const { table, uncached } = this.#dialect
    const [row] = await this.#run<{ last: string | null }>(
      () => `select cast((select max(id) from ${table}) as text) as last where ${uncached}`,
    )
    return row?.last ?? '0'
  }

  async count(selection: LetterSelection): Promise<number> {
    const [row] = await this.#run<{ total: string | number | null }>(
      (sql) => `select sum(letters) as total from (${sql.tallies(selection)}) as tally where ${this.#dialect.uncached}`,
    )
    return Number(row?.total ?? 0)
  }

  async groups(selection: LetterSelection, limit: number): Promise<DeadLetterGroup[]> {
    const { table, toMs, uncached } = this.#dialect
    const rows = await this.#run<Record<string, unknown>>((sql) => {
      const edge = (column: 'id' | 'received_at', order: LetterPage['order']): string =>
        `(${sql.page(column, selection, { order, limit: 1 }, 'fingerprint = largest.name')})`
      return `with largest as (
          select fingerprint as name, sum(letters) as total from (${sql.tallies(selection)}) as tally
          where ${uncached} group by fingerprint order by total desc, name limit ${limit}
        ), edges as materialized (
          select name, total, ${edge('received_at', 'oldest')} as first_at, ${edge('id', 'newest')} as last_id from largest
        )
        select name as "group", error, cast(total as double precision) as count, reason, queue, topic,
          ${toMs('first_at')} as first_seen, ${toMs('received_at')} as last_seen, cast(id as text) as latest_id
        from edges cross join ${table} where id = last_id order by total desc, name`
    })
    return rows.map((row) => revive(row))
  }

  async timeline(selection: LetterSelection, bucketMs: number): Promise<Map<number, number>> {
    const { roundDown, uncached } = this.#dialect
    const rows = await this.#run<{ start: number; total: string | number }>(
      (sql) => `select ${roundDown('received_at', bucketMs)} as start, sum(letters) as total
        from (${sql.tallies(selection)}) as tally where ${uncached} group by 1`,
    )
    return new Map(rows.map(({ start, total }) => [start, Number(total)]))
  }

  async claim(ids: readonly string[], { token, status, ttlMs }: LetterClaim): Promise<string[]> {
    const { table, claims, now, nowPlus, lock } = this.#dialect
    const rows = await this.#run<{ id: string }>((sql) => {
      const ours = sql.bind(token)
      const taken = `held.token <> ${ours} and held.status = ${sql.bind(status)} and held.expires_at > ${now}`
      // The conflict clause decides. The subquery only keeps this from locking letters that another is marking.
      return `insert into ${claims} as held (id, status, token, expires_at)
        select id, status, ${ours}, ${nowPlus(sql.bind(ttlMs))} from ${table}
        where ${sql.where({ ids, statuses: [status] })}
          and id not in (select id from ${claims} as held where ${sql.idAmong(ids)} and ${taken})
        order by id ${lock}
        on conflict (id) do update set status = excluded.status, token = excluded.token, expires_at = excluded.expires_at
          where not (${taken})
        returning cast(id as text) as id`
    })
    return rows.map(({ id }) => id)
  }

  async mark(ids: readonly string[], { token, status, edit }: LetterResolution): Promise<void> {
    const { table, claims, now } = this.#dialect
    // `is true` makes the claims one hashed set. As a join, its plan would rest on statistics that are always stale.
    await this.#run(
      (sql) => `update ${table} set status = ${sql.bind(status)}, resolved_at = ${now},
          edited_body = ${sql.bind(edit?.body ?? null)}, edited_hash = ${sql.bind(edit?.hash ?? null)}
        where ${sql.idAmong(ids)}
          and ((id, status) in (select id, status from ${claims} where ${sql.heldBy(token, ids)})) is true`,
    )
  }

  /** Also clears what a crash left behind, once its holder can no longer be about to mark. */
  async release(ids: readonly string[], token: string): Promise<void> {
    const { claims, nowPlus } = this.#dialect
    await this.#run(
      (sql) => `delete from ${claims} where ${sql.heldBy(token, ids)} or expires_at < ${nowPlus(sql.bind(-DAY_MS))}`,
    )
  }

  async purge(ids: readonly string[]): Promise<number> {
    const rows = await this.#run((sql) => `delete from ${this.#dialect.table} where ${sql.idAmong(ids)} returning id`)
    return rows.length
  }

  async #read<Letter>(columns: readonly string[], ids: readonly string[]): Promise<Letter[]> {
    const { table, toMs, uncached } = this.#dialect
    const selected = columns.map((column) => {
      if (TIME_COLUMNS.includes(column)) return `${toMs(column)} as ${column}`
      return column === 'id' || JSON_COLUMNS.includes(column) ? `cast(${column} as text) as ${column}` : column
    })
    const rows = await this.#run<Record<string, unknown>>(
      (sql) => `select ${selected.join(', ')} from ${table} where ${sql.idAmong(ids)} and ${uncached}`,
    )
    return rows.map((row) => revive(row))
  }

  #run<Row>(write: (sql: Statement) => string): Promise<Row[]> {
    const statement = new Statement(this.#dialect)
    return this.query(write(statement), statement.values)
  }
}

function revive<Result>(row: Record<string, unknown>): Result {
  for (const name of JSON_COLUMNS) if (typeof row[name] === 'string') row[name] = JSON.parse(row[name])
  for (const name of TIME_COLUMNS) if (typeof row[name] === 'number') row[name] = new Date(row[name]).toISOString()
  if ('local' in row) row.local = Boolean(row.local)
  return row as Result
}
