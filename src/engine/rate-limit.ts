import { countOption, durationOption } from '../core/options.ts'
import type { RateLimitOptions } from '../ports/index.ts'
import { Fifo } from './fifo.ts'

/** At most `limit` starts in any span of `per`. Queues that share one instance share its limit. */
export class RateLimit {
  readonly limit: number
  readonly #perMs: number
  readonly #starts = new Fifo<number>()

  constructor({ limit, per }: RateLimitOptions) {
    this.limit = countOption('rateLimit.limit', limit)
    this.#perMs = durationOption('rateLimit.per', per, 1)
  }

  /** How long until the next start is allowed; 0 if it is now. */
  waitMs(now: number): number {
    while ((this.#starts.peek() ?? now) + this.#perMs <= now) this.#starts.shift()
    return this.#starts.length < this.limit ? 0 : (this.#starts.peek() as number) + this.#perMs - now
  }

  started(now: number): void {
    this.#starts.push(now)
  }
}
