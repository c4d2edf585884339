import { describeError, summarise } from '../core/describe-error.ts'
import { hideCredentials } from '../core/redact.ts'
import { ERROR_CODES, type ErrorName, SettleqError } from '../ports/errors.ts'

export const EXIT = { failed: 1, usage: 2, interrupted: 130 } as const

export function exitCodeFor(error: unknown): number {
  const code = error instanceof SettleqError && error.code
  if (code === ERROR_CODES.INVALID_OPTION || code === ERROR_CODES.BAD_REQUEST) return EXIT.usage
  return code === ERROR_CODES.PIPELINE_STOPPED ? EXIT.interrupted : EXIT.failed
}

/** With no password in it. */
export function reasonOf(error: unknown): string {
  return error instanceof SettleqError ? hideCredentials(error.message) : summarise(describeError(error))
}

export function errorNameOf(code: unknown): ErrorName {
  return (Object.keys(ERROR_CODES) as ErrorName[]).find((name) => ERROR_CODES[name] === code) ?? 'REQUEST_FAILED'
}

/** The same failure, with a line on what was done before it, or what to do next. */
export function withOutcome(error: unknown, outcome: string): SettleqError {
  const name = errorNameOf(error instanceof SettleqError && error.code)
  return new SettleqError(name, `${reasonOf(error)}\n${outcome}`, { cause: error })
}
