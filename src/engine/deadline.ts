import { within } from '../core/clock.ts'
import type { Cancel, Clock } from '../ports/index.ts'

// Far beyond any built-in adapter's own time limit: this is for one that has none.
const LONGEST_ANSWER_MS = 60_000

/** Time limits on calls to an adapter or a store. */
export class Deadlines {
  readonly #clock: Clock
  #timers: Set<Cancel> | undefined = new Set()

  constructor(clock: Clock) {
    this.#clock = clock
  }

  /** Rejects if the call is never answered. */
  answer<Result>(call: Promise<Result>): Promise<Result> {
    const timers = this.#timers
    if (!timers) return call
    const after: Clock['after'] = (ms, expire) => {
      const cancel = this.#clock.after(ms, expire)
      timers.add(cancel)
      return () => timers.delete(cancel) && cancel()
    }
    return within({ after }, LONGEST_ANSWER_MS, call)
  }

  /** From now on no call keeps a timer, and so none keeps the process alive. */
  lift(): void {
    for (const cancel of this.#timers ?? []) cancel()
    this.#timers = undefined
  }
}
