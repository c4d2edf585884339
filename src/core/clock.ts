import { type Cancel, type Clock, SettleqError } from '../ports/index.ts'

// A longer wait overflows setTimeout, which then fires at once.
const LONGEST_TIMER_MS = 2 ** 31 - 1

const { setImmediate } = globalThis as { setImmediate?: (callback: () => void) => unknown }
const origin = performance.timeOrigin

export const systemClock: Clock = {
  now: (): number => origin + performance.now(),
  after(ms: number, callback: () => void): Cancel {
    let timer: ReturnType<typeof setTimeout>
    const wait = (left: number): void => {
      timer =
        left > LONGEST_TIMER_MS
          ? setTimeout(() => wait(left - LONGEST_TIMER_MS), LONGEST_TIMER_MS)
          : setTimeout(callback, Math.max(0, Math.ceil(left)))
    }
    wait(ms)
    return () => clearTimeout(timer)
  },
  defer(callback: () => void): void {
    if (setImmediate) setImmediate(callback)
    else setTimeout(callback, 0)
  },
}

/** Resolves after `ms`, or as soon as the signal aborts. It never rejects. */
export function sleep(clock: Clock, ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal?.aborted) return resolve()
    const wake = (): void => {
      cancel()
      signal?.removeEventListener('abort', wake)
      resolve()
    }
    const cancel = clock.after(ms, wake)
    signal?.addEventListener('abort', wake)
  })
}

/** Rejects if the call takes longer. It may still succeed afterwards, so it must be safe to repeat. */
export function within<Result>(clock: Pick<Clock, 'after'>, ms: number, call: Promise<Result>): Promise<Result> {
  return new Promise((resolve, reject) => {
    const cancel = clock.after(ms, () => reject(new SettleqError('TIMEOUT', `There was no answer within ${ms} ms.`)))
    Promise.resolve(call).then(resolve, reject).finally(cancel)
  })
}
