import type { Sql, TransactionSql } from 'postgres'
import { databaseError } from './errors.ts'

export type Parameter = string | number | boolean | null | readonly (string | number | boolean | null)[]

/**
 * Runs SQL text, prepared, with the same results whatever has been done to the client.
 *
 * Cast every parameter, and pass times and JSON as text: `$1::text::timestamptz`, `$2::text::jsonb`.
 * Results: `int2`, `int4` and floats are numbers, `bool` is a boolean, `json` and `jsonb` are parsed,
 * `timestamptz` is a `Date`, and everything else, `int8` and arrays included, is text.
 */
export interface Executor {
  query<Row = Record<string, unknown>>(text: string, parameters?: readonly Parameter[]): Promise<Row[]>
  /** Commits if `run` resolves, and rolls back if it rejects. Inside a transaction it just runs. */
  transaction<Result>(run: (executor: Executor) => Promise<Result>): Promise<Result>
}

const PARSERS: Readonly<Record<number, (text: string) => unknown>> = {
  16: (text) => text === 't',
  21: Number,
  23: Number,
  700: Number,
  701: Number,
  114: JSON.parse,
  3802: JSON.parse,
  1184: (text) => new Date(text),
}

const parserOf = ({ type }: { type: number }): ((text: string) => unknown) | undefined => PARSERS[type]

/** `timeoutMs` is for a client that has no `query_timeout` of its own. */
export function executorOf(sql: Sql | TransactionSql, timeoutMs?: number): Executor {
  const executor: Executor = {
    async query<Row>(text: string, parameters: readonly Parameter[] = []): Promise<Row[]> {
      const query = sql
        .unsafe(text, parameters as never[], { prepare: true, simple: false })
        .parsers(parserOf)
        .transform(false)
      const timer = timeoutMs === undefined ? undefined : setTimeout(() => query.cancel().catch(() => {}), timeoutMs)
      try {
        return (await query) as unknown as Row[]
      } catch (error) {
        throw databaseError(error)
      } finally {
        if (timer !== undefined) clearTimeout(timer)
      }
    },

    async transaction<Result>(run: (executor: Executor) => Promise<Result>): Promise<Result> {
      if ('savepoint' in sql) return run(executor)
      // Our statements count on seeing what was committed while they waited for a lock.
      return inTransaction(sql, 'isolation level read committed', (tx) => run(executorOf(tx, timeoutMs)))
    },
  }
  return executor
}

const DEFAULT_IS_READ_COMMITTED = "select 1 where current_setting('default_transaction_isolation') = 'read committed'"

/** Gives each statement a transaction of ours where the database's default level is a stricter one. */
export function readCommitted(executor: Executor): Executor {
  let byDefault: boolean | undefined
  return {
    transaction: executor.transaction,
    async query<Row>(text: string, parameters?: readonly Parameter[]): Promise<Row[]> {
      byDefault ??= (await executor.query(DEFAULT_IS_READ_COMMITTED)).length > 0
      return byDefault ? executor.query(text, parameters) : executor.transaction((tx) => tx.query(text, parameters))
    },
  }
}

/** What `run` throws is passed on as it is. A failure to begin or commit becomes one of our errors. */
export async function inTransaction<Result>(
  sql: Sql,
  mode: string,
  run: (tx: TransactionSql) => Promise<Result>,
  signal?: AbortSignal,
): Promise<Result> {
  let failure: { error: unknown } | undefined
  const watched = (tx: TransactionSql): Promise<Result> =>
    run(tx).catch((error: unknown) => {
      failure = { error }
      throw error
    })
  try {
    return (await sql.begin(mode, watched).signal(signal)) as Result
  } catch (error) {
    throw failure && failure.error === error ? error : databaseError(error)
  }
}
