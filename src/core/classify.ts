import { type AnyConsumer, ConsumerError, ERROR_CODES, SettleqError } from '../ports/index.ts'
import { toMilliseconds } from './options.ts'
import type { Outcome } from './policy.ts'

/** The outcome of a handler that threw `error`. It never throws. */
export function classify(error: unknown, ownRules?: AnyConsumer['classify']): Outcome {
  try {
    if (ConsumerError.is(error)) {
      return error.kind === 'permanent'
        ? { kind: 'permanent', reason: 'permanent', error }
        : { kind: 'transient', reason: 'exhausted', error, retryAfterMs: toMilliseconds(error.retryAfter) }
    }
    const failedSchema = error instanceof SettleqError && error.code === ERROR_CODES.INVALID_PAYLOAD
    if (failedSchema || ownRules?.(error) === 'permanent') return { kind: 'permanent', reason: 'permanent', error }
  } catch {
    // A rule that throws has not shown the failure to be permanent.
  }
  return { kind: 'transient', reason: 'exhausted', error }
}

/** A handler's result, unless that is a `ConsumerError`: one that is returned counts as thrown. */
export function throwIfFailure<Result>(result: Result): Result {
  if (ConsumerError.is(result)) throw result
  return result
}
