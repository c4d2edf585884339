import { describeError, summarise } from '../core/describe-error.ts'
import { SettleqError } from '../ports/index.ts'

const NO_SUCH_SCHEMA_OR_TABLE = ['3F000', '42P01']
// Connection faults, too many connections, a shutdown, Hyperdrive's own faults, a failover, and socket errors.
const OUTAGE = /^(08|53300|57P0|58000|25006|CONNECT|E[A-Z_]+$)/
// A prepared statement is missing, or is there already: the connection has changed under the client.
const POOLER_FAULT = /^(26000|42P05)$/
// A missing table or right, a refused login, a missing database or schema.
const BAD_DEPLOYMENT = /^(42|28|3D|3F)/
const READ_ONLY = '25006'

/** Names the cause of a driver's error, and keeps that error as `cause`. */
export function databaseError(cause: unknown): SettleqError {
  if (cause instanceof SettleqError) return cause
  // The embedded database closes its socket with the reason.
  if (cause instanceof Error && cause.cause instanceof SettleqError) return cause.cause
  const why = summarise(describeError(cause))
  const state = sqlState(cause)
  if (state && NO_SUCH_SCHEMA_OR_TABLE.includes(state)) {
    return new SettleqError('MIGRATIONS_MISSING', `${why}. Run \`settleq migrate\` on this database.`, { cause })
  }
  return new SettleqError('DATABASE_UNAVAILABLE', `${whatFailed(cause)}: ${why}`, { cause })
}

function whatFailed(cause: unknown): string {
  const state = sqlState(cause) ?? ''
  if (POOLER_FAULT.test(state))
    return 'A pooler does not keep prepared statements; give postgresDatabase prepare: false'
  if (state === READ_ONLY) return 'Postgres is read-only; check that its URL names the primary'
  return isOutage(cause) ? 'Postgres cannot be reached; check that it is up, and its URL' : 'A query failed'
}

/** The SQLSTATE, if the error is the server's answer. Socket errors have a `code` too, but no `severity`. */
export function sqlState(error: unknown): string | undefined {
  const { code, severity } = driverError(error)
  return severity ? code : undefined
}

/** Whether the server or the way to it failed, whatever the statement was. */
export function isOutage(error: unknown): boolean {
  const { code = '' } = driverError(error)
  return OUTAGE.test(code) || POOLER_FAULT.test(code)
}

export function isBadDeployment(error: unknown): boolean {
  return BAD_DEPLOYMENT.test(sqlState(error) ?? '')
}

function driverError(error: unknown): { code?: string; severity?: string } {
  return (error instanceof SettleqError ? error.cause : error) ?? {}
}
