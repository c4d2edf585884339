import { describeError, summarise } from '../core/describe-error.ts'
import { SettleqError } from '../ports/index.ts'

const NO_SUCH_SCHEMA_OR_TABLE = ['3F000', '42P01']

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
  const what = state ? 'Postgres refused the request' : 'Postgres cannot be reached; check that it is up, and its URL'
  return new SettleqError('DATABASE_UNAVAILABLE', `${what}: ${why}`, { cause })
}

/** The SQLSTATE, if the error is the server's answer. Socket errors have a `code` too, but no `severity`. */
export function sqlState(error: unknown): string | undefined {
  const answer = (error instanceof SettleqError ? error.cause : error) as { code?: string; severity?: string } | null
  return answer?.severity ? answer.code : undefined
}
