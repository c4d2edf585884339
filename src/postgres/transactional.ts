import type { TransactionSql } from 'postgres'
import { throwIfFailure } from '../core/classify.ts'
import { durationOption, invalidOption } from '../core/options.ts'
import { indexableId } from '../core/text.ts'
import {
  ConsumerError,
  type Context,
  type Duration,
  type Envelope,
  type Handler,
  type HandlerSite,
  SettleqError,
} from '../ports/index.ts'
import type { PostgresDatabase } from './database.ts'
import { databaseError, isBadDeployment, isOutage, sqlState } from './errors.ts'
import { executorOf } from './executor.ts'

export interface TransactionalContext<Deps = unknown> extends Context<Deps> {
  /** Commits with the record that the event was handled, or not at all. */
  readonly sql: TransactionSql
}

export interface TransactionalOptions {
  /** How long a handled event is remembered. It must outlast the broker's retention. Default `'30d'`. */
  keepFor?: Duration
}

type TransactionalHandler<Payload, Deps> = (event: Envelope<Payload>, ctx: TransactionalContext<Deps>) => unknown

const THIS_EVENT = 'queue = $1::text and consumer = $2::text and event_id = $3::text'
// A second delivery waits here until the first has committed or rolled back, so a process that froze or vanished must
// not keep its transaction for ever. A limit that the database already has is left alone.
const RECORD = `
  insert into settleq.processed (queue, consumer, event_id, expires_at)
  values ($1::text, $2::text, $3::text, settleq.after($4::float8)) on conflict do nothing
  returning case when current_setting('idle_in_transaction_session_timeout') = '0'
    then set_config('idle_in_transaction_session_timeout', least($5::float8, 2e9)::integer::text, true) end`
const KEEP_RESULT = `update settleq.processed set result = $4::text where ${THIS_EVENT}`
const READ_RESULT = `select result, now() from settleq.processed where ${THIS_EVENT}`

const OUTAGE_PAUSE = '5s'
// A process that lives ends its own transaction first, and so counts the attempt.
const IDLE_MARGIN_MS = 2_000
const PRUNED_AT_ONCE = 1_000
const PRUNE_EVERY_MS = 60_000
const PRUNE = `
  delete from settleq.processed where ctid = any (array(
    select ctid from settleq.processed where expires_at < now()
    order by expires_at limit ${PRUNED_AT_ONCE} for update skip locked))
  returning 1`

/** Runs the handler in a transaction that also records the event, so that its effects happen exactly once. */
export function transactional<Payload = unknown, Deps = unknown>(
  handle: TransactionalHandler<Payload, Deps>,
  { keepFor = '30d' }: TransactionalOptions = {},
): Handler<Payload, Deps> {
  if (typeof handle !== 'function') throw invalidOption('The handler of transactional', 'a function', handle)
  const keepMs = durationOption('keepFor', keepFor, 1)
  const unattached = (): never => {
    throw new SettleqError('UNSUPPORTED', "transactional(…) must be a consumer's handle itself; it cannot be called.")
  }
  return Object.assign(unattached, { attach: (site: HandlerSite) => attach(site, handle, keepMs) })
}

function attach<Payload, Deps>(
  site: HandlerSite,
  handle: TransactionalHandler<Payload, Deps>,
  keepMs: number,
): (event: Envelope<Payload>, ctx: Context<Deps>) => Promise<unknown> {
  const database = postgresOf(site)
  const prune = pruner(database)
  const owner = [site.queue, site.consumer].map(indexableId)
  const idleMs = database.kind === 'embedded' ? 0 : site.timeoutMs + IDLE_MARGIN_MS

  return async (event, ctx) => {
    const identity = [...owner, indexableId(event.event_id)]
    let thrownByHandler: unknown
    const once = async (sql: TransactionSql): Promise<unknown> => {
      const executor = executorOf(sql)
      if ((await executor.query(RECORD, [...identity, keepMs, idleMs])).length === 0) {
        // The first run may have committed and then failed to emit.
        const [kept] = site.emits ? await executor.query<{ result: string | null }>(READ_RESULT, identity) : []
        return kept?.result ? JSON.parse(kept.result) : undefined
      }
      const result = await runHandler(site, sql, ctx, (inner) => handle(event, inner)).catch((error: unknown) => {
        thrownByHandler = error
        throw error
      })
      if (site.emits && result !== undefined) await executor.query(KEEP_RESULT, [...identity, toJson(result)])
      return result
    }
    await prune()
    try {
      return await database.begin((sql) => untilAborted(sql, ctx.signal, once), ctx.signal)
    } catch (error) {
      if (!isFaultOfStore(error, error === thrownByHandler)) throw error
      site.observer({ type: 'fault', operation: 'transaction', queue: site.queue, error: databaseError(error) })
      return ctx.snooze(OUTAGE_PAUSE)
    }
  }
}

/** Such a fault would fail every event alike, so it must not use up their attempts. */
function isFaultOfStore(error: unknown, thrownByHandler: boolean): boolean {
  // A socket error that the handler throws is about something else, and its own bad SQL is its own failure.
  if (thrownByHandler) return isOutage(error) && sqlState(error) !== undefined
  return isOutage(error) || isBadDeployment(error)
}

function postgresOf({ database, consumer }: HandlerSite): PostgresDatabase {
  if (database?.kind === 'postgres' || database?.kind === 'embedded') return database as PostgresDatabase
  const found = database ? `its database is ${database.kind}` : 'it has none'
  throw new SettleqError('UNSUPPORTED', `Consumer "${consumer}" is transactional, which needs Postgres, but ${found}.`)
}

async function runHandler<Deps>(
  site: HandlerSite,
  sql: TransactionSql,
  ctx: Context<Deps>,
  run: (ctx: TransactionalContext<Deps>) => unknown,
): Promise<unknown> {
  let snoozed: unknown
  const snooze = (duration: Duration): never => {
    try {
      return ctx.snooze(duration)
    } catch (signal) {
      snoozed = signal
      throw signal
    }
  }
  const send: Context['send'] = async (event, options) => {
    const joins = site.sinkFor(options?.queue).database === site.database
    return ctx.send(event, joins ? { ...options, tx: options?.tx ?? sql } : options)
  }
  const result = throwIfFailure(await run({ ...ctx, sql, send, snooze }))
  // The message comes back even if the handler caught this, so the event must not count as handled.
  if (snoozed) throw snoozed
  return result
}

/** Rejects on an abort without waiting for `run`, so that a hung handler gives up its connection. */
function untilAborted(
  sql: TransactionSql,
  signal: AbortSignal,
  run: (sql: TransactionSql) => Promise<unknown>,
): Promise<unknown> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted()
    const abort = (): void => {
      sql.cancel().catch(() => {})
      reject(signal.reason)
    }
    signal.addEventListener('abort', abort)
    run(sql)
      .finally(() => signal.removeEventListener('abort', abort))
      .then(resolve, reject)
  })
}

function toJson(result: unknown): string | null {
  try {
    return JSON.stringify(result) ?? null
  } catch (cause) {
    throw ConsumerError.permanent("The handler's result cannot be emitted.", { cause })
  }
}

/** Prunes as part of the work, because a Worker has no time of its own: there, once an invocation. */
function pruner(database: PostgresDatabase): () => Promise<void> {
  let dueAt = 0
  return async () => {
    if (Date.now() < dueAt) return
    dueAt = Date.now() + PRUNE_EVERY_MS
    // A failure is left for the next time: an event must not fail over housekeeping.
    const pruned = await database.query(PRUNE).catch(() => [])
    if (pruned.length === PRUNED_AT_ONCE) dueAt = 0
  }
}
