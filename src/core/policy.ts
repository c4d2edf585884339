import type { DeadLetterReason, RetryOptions } from '../ports/index.ts'
import { countOption, durationOption, fieldsOption, invalidOption } from './options.ts'

export interface RetryPolicy {
  readonly maxAttempts: number
  readonly delayMs: number
  readonly factor: number
  readonly maxDelayMs: number
}

/** How one run of a message ended. */
export type Outcome =
  | { readonly kind: 'handled' }
  | { readonly kind: 'permanent'; readonly reason: DeadLetterReason; readonly error: unknown }
  | {
      readonly kind: 'transient'
      readonly reason: 'exhausted' | 'unroutable'
      readonly error: unknown
      readonly retryAfterMs?: number
    }
  /** No failure of the message's own: it was snoozed, or stopped by us. */
  | { readonly kind: 'postponed'; readonly delayMs: number }

export type Verdict =
  | { readonly kind: 'ack' }
  | { readonly kind: 'retry' | 'release'; readonly delayMs: number }
  | { readonly kind: 'dead-letter'; readonly reason: DeadLetterReason }

export const HANDLED: Outcome = { kind: 'handled' }
export const INTERRUPTED: Outcome = { kind: 'postponed', delayMs: 0 }

export const DEFAULT_POLICY: RetryPolicy = { maxAttempts: 4, delayMs: 5_000, factor: 8, maxDelayMs: 3_600_000 }

const ACK: Verdict = { kind: 'ack' }
const JITTER = 0.1
// Cloudflare's longest delay. It bounds a `retryAfter` copied from a hostile or broken server.
export const LONGEST_RETRY_AFTER_MS = 86_400_000
const EXPIRIES_BEFORE_RUNNING_ALONE = 2
export const CRASHES_BEFORE_DEAD_LETTER = 3

export function retryPolicy(options: RetryOptions = {}, base: RetryPolicy = DEFAULT_POLICY): RetryPolicy {
  fieldsOption('retry', options, ['maxAttempts', 'delay', 'factor', 'maxDelay'])
  const factor = options.factor ?? base.factor
  if (!Number.isFinite(factor) || factor < 1) throw invalidOption('retry.factor', 'a number from 1', factor)
  const delayMs = durationOption('retry.delay', options.delay ?? base.delayMs)
  return {
    maxAttempts: countOption('retry.maxAttempts', options.maxAttempts ?? base.maxAttempts),
    delayMs,
    factor,
    // A first delay above an inherited cap was asked for, so the cap gives way.
    maxDelayMs: durationOption('retry.maxDelay', options.maxDelay ?? Math.max(base.maxDelayMs, delayMs)),
  }
}

/** The wait after a failed attempt. `chance`, from 0 to 1, only ever lengthens it. */
export function backoff(attempt: number, policy: Omit<RetryPolicy, 'maxAttempts'>, chance: number): number {
  if (policy.delayMs === 0) return 0
  return Math.min(policy.maxDelayMs, policy.delayMs * policy.factor ** (attempt - 1) * (1 + JITTER * chance))
}

/** The one place that decides a message's fate. */
export function decide(outcome: Outcome, attempt: number, policy: RetryPolicy, chance: number): Verdict {
  switch (outcome.kind) {
    case 'handled':
      return ACK
    case 'postponed':
      return { kind: 'release', delayMs: outcome.delayMs }
    case 'permanent':
      return { kind: 'dead-letter', reason: outcome.reason }
    case 'transient':
      if (attempt >= policy.maxAttempts) return { kind: 'dead-letter', reason: outcome.reason }
      if (outcome.retryAfterMs === undefined) return { kind: 'retry', delayMs: backoff(attempt, policy, chance) }
      return {
        kind: 'retry',
        delayMs: Math.min(outcome.retryAfterMs, Math.max(policy.maxDelayMs, LONGEST_RETRY_AFTER_MS)),
      }
  }
}

/** An expired lease proves no guilt, but a repeat suspect runs alone so that the next crash does. */
export function mustRunAlone({ expiries = 0, crashes = 0 }: { expiries?: number; crashes?: number }): boolean {
  return expiries >= EXPIRIES_BEFORE_RUNNING_ALONE && crashes < CRASHES_BEFORE_DEAD_LETTER
}

/** The wait before trying our own I/O again, after so many failures in a row. */
export function outagePause(failures: number): number {
  return backoff(failures, { delayMs: 100, factor: 2, maxDelayMs: 5_000 }, Math.random())
}
