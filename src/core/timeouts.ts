import type { Cancel, Clock } from '../ports/index.ts'

export interface Timed {
  readonly startedAt: number
  expire(): void
}

/** Runs that share one time limit. They expire in the order they began, so one timer serves them all. */
export class Timeouts {
  readonly limitMs: number
  readonly #clock: Clock
  readonly #running = new Set<Timed>()
  #cancel: Cancel | undefined

  constructor(clock: Clock, limitMs: number) {
    this.#clock = clock
    this.limitMs = limitMs
  }

  add(run: Timed): void {
    this.#running.add(run)
    this.#cancel ??= this.#clock.after(this.limitMs, () => this.#expireDue())
  }

  /** False if the run has already expired. */
  remove(run: Timed): boolean {
    return this.#running.delete(run)
  }

  /** Forgets every run and leaves no timer behind. */
  clear(): void {
    this.#running.clear()
    this.#cancel?.()
    this.#cancel = undefined
  }

  #expireDue(): void {
    for (const run of this.#running) {
      const left = run.startedAt + this.limitMs - this.#clock.now()
      if (left > 0) {
        this.#cancel = this.#clock.after(left, () => this.#expireDue())
        return
      }
      this.#running.delete(run)
      run.expire()
    }
    this.#cancel = undefined
  }
}
