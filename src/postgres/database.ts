import type { Sql, TransactionSql } from 'postgres'
import { countOption, durationOption, invalidOption, nameOption } from '../core/options.ts'
import { isStorable } from '../core/text.ts'
import type { Database, Duration, Queue, SystemScope } from '../ports/index.ts'
import { type Clients, clientsFor, isHyperdrive, onlyClient, type PostgresSource } from './clients.ts'
import { PostgresDeadLetters } from './dead-letters/index.ts'
import { databaseError } from './errors.ts'
import { type Executor, inTransaction, type Parameter } from './executor.ts'
import { checkSchema, type Migrations, migrate, OWN_MIGRATIONS } from './migrate.ts'
import type { QueueHost } from './queue/host.ts'
import { PostgresQueue } from './queue/queue.ts'
import { type CallContext, SoleConnection } from './sole-connection.ts'

export interface SchemaOptions {
  /** Before first use: apply what is missing, refuse if anything is, or neither. `'auto'`; from Hyperdrive, `'off'`. */
  migrate?: 'auto' | 'check' | 'off'
  /** Your application's own, applied or checked after settleq's. */
  migrations?: Migrations
}

export interface PostgresOptions extends SchemaOptions {
  /** False for a pooler that cannot keep prepared statements. */
  prepare?: boolean
  /** False for a pooler in transaction mode, which cannot LISTEN. By default false only where `prepare` is. */
  listen?: boolean
  /** How long one of settleq's own queries may take. Default `'30s'`. */
  queryTimeout?: Duration
  /** The most connections that transactional handlers hold. Further handlers wait their turn. Default 16. */
  maxTransactions?: number
}

const LONGEST_QUEUE_NAME = 200
const END_ALL_LEASES = "update settleq.messages set leased_until = '-infinity' where lease is not null"

/** Dead letters and queues in PostgreSQL. It connects on first use. */
export function postgresDatabase(source: PostgresSource, options: PostgresOptions = {}): PostgresDatabase {
  const { prepare, listen = prepare !== false, queryTimeout = '30s', maxTransactions = 16 } = options
  const open = clientsFor(source, {
    prepare,
    listen,
    timeoutMs: durationOption('queryTimeout', queryTimeout, 1),
    maxTransactions: countOption('maxTransactions', maxTransactions),
  })
  const { migrations, migrate = isHyperdrive(source) ? 'off' : 'auto' } = options
  return new PostgresDatabase(open, { migrate, migrations })
}

/**
 * A database with one connection, which no other process can have open. `open` is called on first use, and again on
 * a use after `close`. Its leases never run out, and those found on opening are a dead process's.
 */
export function singleClientDatabase(
  open: () => { sql: Sql; close(): Promise<void> },
  context: CallContext,
  options: SchemaOptions = {},
): PostgresDatabase {
  const openClients = (): Clients => {
    const client = open()
    return onlyClient(client.sql, () => client.close())
  }
  return new PostgresDatabase(openClients, options, new SoleConnection(context))
}

export class PostgresDatabase implements Database, Executor {
  readonly kind: 'postgres' | 'embedded'
  readonly deadLetters: SystemScope
  readonly #open: () => Clients
  readonly #sole: SoleConnection | undefined
  readonly #mode: NonNullable<SchemaOptions['migrate']>
  readonly #migrations: readonly Migrations[]
  readonly #general: Executor = this.#whenReady('general')
  readonly #queues = new Map<string, Queue>()
  #opened: Clients | undefined
  #ready: Promise<Clients> | undefined

  constructor(open: () => Clients, { migrate = 'auto', migrations }: SchemaOptions, sole?: SoleConnection) {
    if (!['auto', 'check', 'off'].includes(migrate)) throw invalidOption('migrate', "'auto', 'check' or 'off'", migrate)
    this.kind = sole ? 'embedded' : 'postgres'
    this.#sole = sole
    this.deadLetters = new PostgresDeadLetters(this.#general)
    this.#open = open
    this.#mode = migrate
    this.#migrations = migrations ? [OWN_MIGRATIONS, migrations] : [OWN_MIGRATIONS]
  }

  queue(name: string): Queue {
    if (nameOption('The name of a queue', name).length > LONGEST_QUEUE_NAME || !isStorable(name)) {
      throw invalidOption('The name of a Postgres queue', `text of at most ${LONGEST_QUEUE_NAME} characters`, name)
    }
    const queue = this.#queues.get(name) ?? new PostgresQueue(name, this.#host())
    this.#queues.set(name, queue)
    return queue
  }

  /** The queues that hold messages. */
  async queueNames(): Promise<string[]> {
    const rows = await this.query<{ queue: string }>(
      'select distinct queue, now() from settleq.messages order by queue',
    )
    return rows.map(({ queue }) => queue)
  }

  /** Runs your own SQL, once the schema is in place. */
  query<Row = Record<string, unknown>>(text: string, parameters?: readonly Parameter[]): Promise<Row[]> {
    return this.#general.query(text, parameters)
  }

  /** What `run` is given can be the `tx` of a send. */
  transaction<Result>(run: (tx: Executor) => Promise<Result>): Promise<Result> {
    return this.#general.transaction(this.#holding(run))
  }

  /** A `postgres` transaction on the connections that are set aside for handlers. */
  async begin<Result>(run: (sql: TransactionSql) => Promise<Result>, signal?: AbortSignal): Promise<Result> {
    return inTransaction((await this.#forCaller()).handlers, '', this.#holding(run), signal)
  }

  /** Applies what is missing, whatever the `migrate` option says, and resolves with the names of those files. */
  async migrate(): Promise<string[]> {
    const applied: string[] = []
    for (const migrations of this.#migrations) applied.push(...(await migrate(this.#clients.engine, migrations)))
    return applied
  }

  /** Rejects if a migration is missing, or if the schema is too new for this code. It changes nothing. */
  async checkSchema(): Promise<void> {
    for (const migrations of this.#migrations) await checkSchema(this.#clients.engine, migrations)
  }

  async close(): Promise<void> {
    const opened = this.#opened
    this.#opened = this.#ready = undefined
    await opened?.close()
  }

  get #clients(): Clients {
    this.#opened ??= this.#open()
    return this.#opened
  }

  #prepared(): Promise<Clients> {
    if (this.#ready) return this.#ready
    const ready = this.#prepare()
    this.#ready = ready
    ready.catch(() => {
      if (this.#ready === ready) this.#ready = undefined
    })
    return ready
  }

  async #prepare(): Promise<Clients> {
    const clients = this.#clients
    const step = { auto: migrate, check: checkSchema, off: undefined }[this.#mode]
    for (const migrations of this.#migrations) await step?.(clients.engine, migrations)
    if (this.kind === 'embedded') await clients.engine.query(END_ALL_LEASES)
    return clients
  }

  #forCaller(): Promise<Clients> {
    const error = this.#sole?.selfWait()
    return error ? Promise.reject(error) : this.#prepared()
  }

  #holding<Tx, Result>(run: (tx: Tx) => Promise<Result>): (tx: Tx) => Promise<Result> {
    const sole = this.#sole
    return sole ? (tx) => sole.hold(() => run(tx)) : run
  }

  #whenReady(client: 'general' | 'engine'): Executor {
    // No handler waits for the engine, so its queries may queue behind a transaction.
    const clients = (): Promise<Clients> => (client === 'general' ? this.#forCaller() : this.#prepared())
    return {
      query: async (text, parameters) => (await clients())[client].query(text, parameters),
      transaction: async (run) => (await clients())[client].transaction(run),
    }
  }

  #host(): QueueHost {
    return {
      database: this,
      general: this.#general,
      engine: this.#whenReady('engine'),
      alone: this.kind === 'embedded',
      ready: () => this.#prepared(),
      selfWait: () => this.#sole?.selfWait(),
      listen: async (onNotify, onListen) => {
        const { listen } = await this.#prepared()
        const listener = await listen?.('settleq', onNotify, onListen).catch((error: unknown) => {
          throw databaseError(error)
        })
        return async () => listener?.unlisten()
      },
    }
  }
}
