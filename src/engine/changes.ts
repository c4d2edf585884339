import type { Clock } from '../ports/index.ts'

/** Lets callers wait for the next change to some state, and then look again. */
export class Changes {
  readonly #waiters = new Set<() => void>()

  notify(): void {
    if (this.#waiters.size > 0) for (const wake of [...this.#waiters]) wake()
  }

  /** Resolves at the next `notify`, on an abort, or after the time limit. It never rejects. */
  next(signal?: AbortSignal, limit?: { clock: Clock; ms: number }): Promise<void> {
    return new Promise((resolve) => {
      if (signal?.aborted) return resolve()
      const wake = (): void => {
        this.#waiters.delete(wake)
        signal?.removeEventListener('abort', wake)
        cancel?.()
        resolve()
      }
      const cancel = limit?.clock.after(limit.ms, wake)
      this.#waiters.add(wake)
      signal?.addEventListener('abort', wake)
    })
  }

  async until(condition: () => boolean): Promise<void> {
    while (!condition()) await this.next()
  }
}
