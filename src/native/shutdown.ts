import { systemClock } from '../core/clock.ts'
import { fieldsOption, invalidOption, isRecord, toMilliseconds } from '../core/options.ts'
import type { Cancel } from '../ports/index.ts'
import { PipelineShutdownTimeoutError, ShutdownConfigurationError } from './errors.ts'
import type { Session } from './session.ts'
import { onSignal } from './signals.ts'

/** What SIGTERM and SIGINT do: a callback, settings, or `false` to leave signals alone. */
export type ShutdownOptions =
  | false
  | (() => unknown)
  | {
      /** Covers drain, clean-up and callback. Default `'25s'`. */
      timeout?: string
      /** Runs once, only after a signal, when drain and clean-up have settled. */
      onShutdown?: () => unknown
    }

export interface ShutdownPlan {
  readonly budgetMs: number
  readonly onShutdown?: () => unknown
}

// Inside the 30 s that Kubernetes gives a pod.
const DEFAULT_BUDGET = '25s'
// A rejection usually ends the process, so the releases get this long to be stored before it.
const LAST_WRITES_MS = 500
const LONGEST_INTERVAL_MS = 2 ** 31 - 1

/** Undefined when signals are left alone. */
export function shutdownPlan(options: ShutdownOptions = {}): ShutdownPlan | undefined {
  if (options === false) return undefined
  const settings = typeof options === 'function' ? { onShutdown: options } : options
  if (!isRecord(settings)) throw misconfigured('shutdown', 'a function, { timeout, onShutdown } or false', options)
  const { timeout = DEFAULT_BUDGET, onShutdown } = shutdownFields('shutdown', settings, ['timeout', 'onShutdown'])
  if (onShutdown !== undefined && typeof onShutdown !== 'function') {
    throw misconfigured('shutdown.onShutdown', 'a function', onShutdown)
  }
  return { budgetMs: budgetOption('shutdown.timeout', timeout), onShutdown }
}

/** `fieldsOption`, with the error of shutdown settings. */
export const shutdownFields: typeof fieldsOption = (field, value, known) => {
  try {
    return fieldsOption(field, value, known)
  } catch (error) {
    throw new ShutdownConfigurationError((error as Error).message)
  }
}

// No numbers: 30 meant as seconds would abandon every handler at each deploy.
export function budgetOption(field: string, value: unknown): number {
  const ms = typeof value === 'string' ? toMilliseconds(value) : undefined
  if (!ms) throw misconfigured(field, `a duration above zero, as text such as '30s' or '2m 30s'`, value)
  return ms
}

/**
 * Calls `work` once the session has started, and stops the session if that ends or a signal comes.
 * Resolves when it has stopped, for whatever cause, with whether there was a signal.
 */
export async function runManaged(
  session: Session,
  plan: ShutdownPlan | undefined,
  work: () => Promise<unknown>,
): Promise<boolean> {
  let shuttingDown: Promise<void> | undefined
  let unsubscribe: Cancel | undefined
  // A paused run may have no other handle, and signal listeners keep no process alive.
  const keepAlive = setInterval(() => {}, LONGEST_INTERVAL_MS)
  try {
    await new Promise<void>((resolve, reject) => {
      session.started
        .then(work)
        .then(() => session.stop())
        // The same failures end the session, and are passed on from there.
        .catch(() => {})
      session.ended.then(resolve, (error: unknown) => (shuttingDown ? resolve() : reject(error)))
      if (!plan) return
      unsubscribe = onSignal(() => {
        shuttingDown ??= stopWithin(session, plan)
        shuttingDown.then(resolve, reject)
      })
    })
    await shuttingDown
    return shuttingDown !== undefined
  } finally {
    unsubscribe?.()
    clearInterval(keepAlive)
  }
}

/** Stops the session and then runs the callback. Both go on after a spent budget has rejected the promise. */
export function stopWithin(session: Session, { budgetMs, onShutdown }: ShutdownPlan): Promise<void> {
  return new Promise((resolve, reject) => {
    let stopped = false
    let timeout: Error | undefined
    let cancelTimer = systemClock.after(budgetMs, () => {
      timeout = new PipelineShutdownTimeoutError(budgetMs, session.abandon(new PipelineShutdownTimeoutError(budgetMs)))
      if (stopped) reject(timeout)
      else cancelTimer = systemClock.after(LAST_WRITES_MS, () => reject(timeout))
    })
    session
      .stop()
      .finally(() => {
        stopped = true
        return onShutdown?.()
      })
      .finally(() => cancelTimer())
      .then(
        () => (timeout ? reject(timeout) : resolve()),
        (error: unknown) => {
          if (timeout) session.observer({ type: 'fault', operation: 'shutdown', error })
          reject(timeout ?? error)
        },
      )
  })
}

function misconfigured(field: string, expected: string, value: unknown): ShutdownConfigurationError {
  return new ShutdownConfigurationError(invalidOption(field, expected, value).message)
}
