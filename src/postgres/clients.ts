import postgres, { type Sql } from 'postgres'
import { isRecord } from '../core/options.ts'
import { SettleqError } from '../ports/index.ts'
import { type Executor, executorOf, readCommitted } from './executor.ts'

/** A URL, a Hyperdrive binding, or your own `postgres` client. */
export type PostgresSource = string | { readonly connectionString: string } | Sql<Record<string, unknown>>

/** The ways into one database. They are kept apart so that no kind of work can take every connection from another. */
export interface Clients {
  /** Sends and dead letters. */
  readonly general: Executor
  /** Claims, heartbeats, settlements and migrations. */
  readonly engine: Executor
  /** The transactions of handlers. */
  readonly handlers: Sql
  readonly listen?: Sql['listen']
  close(): Promise<void>
}

export interface ClientSettings {
  readonly prepare: boolean | undefined
  readonly listen: boolean
  readonly timeoutMs: number
  readonly maxTransactions: number
}

const GENERAL_CONNECTIONS = 8
// A claim, two settlements and a heartbeat.
const ENGINE_CONNECTIONS = 4
// A Worker may have six connections opening at once.
const HYPERDRIVE_CONNECTIONS = 5
const IDLE_SECONDS = 60
const CLOSING_SECONDS = 1

/** Checks the source at once, and returns the way to open it. Clients connect on their first query. */
export function clientsFor(source: PostgresSource, settings: ClientSettings): () => Clients {
  const { prepare, timeoutMs, maxTransactions } = settings
  const seconds = timeoutMs / 1000
  const timeouts = { query_timeout: seconds, connect_timeout: seconds, cancel_timeout: Math.min(seconds, 5) }
  const common = { ...(prepare === undefined ? {} : { prepare }), onnotice: (): void => {} }

  if (isHyperdrive(source)) {
    const url = checkedUrl(source.connectionString)
    return () => onlyClient(connect(url, { ...common, ...timeouts, max: HYPERDRIVE_CONNECTIONS, fetch_types: false }))
  }

  const theirs = typeof source === 'function' && 'options' in source ? (source as Sql) : undefined
  const url = theirs ? '' : checkedUrl(source)
  return () => {
    const opened: Sql[] = []
    const open = (max: number, extra: object): Sql => {
      // Idle connections must not keep a script alive that only sends.
      const options = { ...common, ...extra, max, idle_timeout: IDLE_SECONDS, unref_sockets: true }
      const sql = theirs ? postgres({ ...theirs.options, min: 0, ...options } as never) : connect(url, options)
      opened.push(sql)
      return sql
    }
    const engine = open(ENGINE_CONNECTIONS, timeouts)
    return {
      general: theirs ? executorOf(theirs, timeoutMs) : readCommitted(executorOf(open(GENERAL_CONNECTIONS, timeouts))),
      engine: readCommitted(executorOf(engine)),
      // A handler's queries are bounded by the handler's own timeout.
      handlers: open(maxTransactions, { connect_timeout: seconds }),
      listen: settings.listen ? engine.listen : undefined,
      close: async () => void (await Promise.all(opened.map(end))),
    }
  }
}

export function onlyClient(sql: Sql, close: () => Promise<void> = () => end(sql)): Clients {
  const executor = executorOf(sql)
  return { general: executor, engine: executor, handlers: sql, close }
}

export function isHyperdrive(source: unknown): source is { readonly connectionString: string } {
  return isRecord(source) && 'connectionString' in source
}

function connect(url: string, options: object): Sql {
  try {
    return postgres(url, options)
  } catch (error) {
    // With no cause, as an error about a URL can hold that URL.
    throw new SettleqError('INVALID_OPTION', `The database's URL cannot be used: ${(error as Error).message}`)
  }
}

function end(sql: Sql): Promise<void> {
  return sql.end({ timeout: CLOSING_SECONDS })
}

// The driver would take the rest of a password with a bare / or ? for a host or a database, and name it in its errors.
const POSTGRES_URL =
  /^postgres(?:ql)?:\/\/(?:[^/?]*@)?(?:(?:\[[^\]]*\]|[^/?:@,[]*)(?::\d*)?(?:,|(?=[/?]|$)))+(?:[/?][^=@]*(?:=.*)?)?$/

function checkedUrl(url: unknown): string {
  const trimmed = typeof url === 'string' ? url.trim() : ''
  if (POSTGRES_URL.test(trimmed)) return trimmed
  throw new SettleqError(
    'INVALID_OPTION',
    'The database must be a Hyperdrive binding, a postgres client, or a URL such as postgres://user@host:5432/name with any password percent-encoded.',
  )
}
