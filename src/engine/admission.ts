import { mustRunAlone, type Outcome, outagePause } from '../core/policy.ts'
import type { AdapterContext, BatchAdapter, Cancel } from '../ports/index.ts'
import { Breaker, type BreakerPolicy } from './breaker.ts'
import type { Held, Lease } from './held.ts'
import { Isolation } from './isolation.ts'
import type { RateLimit } from './rate-limit.ts'

export interface AdmissionOptions extends AdapterContext {
  readonly adapter: BatchAdapter
  readonly breaker?: BreakerPolicy
  readonly rateLimit?: RateLimit
  readonly isolation?: Isolation
}

/** Everything that can keep a message from starting in a free slot: its lease, the breaker, the rate, a suspect. */
export class Admission {
  readonly #options: AdmissionOptions
  readonly #wake: () => void
  readonly #onLost: (messages: Held[]) => void
  readonly #breaker: Breaker | undefined
  readonly #isolation: Isolation
  #leave: (() => void) | undefined
  #cancelWait: Cancel | undefined
  #failures: number = 0

  constructor(options: AdmissionOptions, wake: () => void, onLost: (messages: Held[]) => void) {
    const { breaker, clock, observer, adapter } = options
    this.#options = options
    this.#wake = wake
    this.#onLost = onLost
    this.#isolation = options.isolation ?? new Isolation()
    this.#breaker =
      breaker && new Breaker(breaker, clock, (open) => observer({ type: 'breaker', queue: adapter.name, open }), wake)
  }

  /** The most messages worth holding unstarted. */
  get allowance(): number {
    const unlimited = Number.POSITIVE_INFINITY
    return Math.min(this.#breaker?.allowance ?? unlimited, this.#options.rateLimit?.limit ?? unlimited)
  }

  open(): void {
    this.#leave ??= this.#isolation.join(this.#wake)
  }

  /** Leaves no timer behind. */
  close(): void {
    this.#leave?.()
    this.#cancelWait?.()
    this.#leave = this.#cancelWait = undefined
    this.#breaker?.rest()
  }

  /** True means that the message starts now. */
  admit(held: Held, now: number): boolean {
    const { rateLimit } = this.#options
    if (now >= (held.lease as Lease).expiresAt || this.#breaker?.allowance === 0) return false
    const waitMs = rateLimit?.waitMs(now)
    if (waitMs) return this.#wait(waitMs)
    if (!this.#isolate(held)) return false
    rateLimit?.started(now)
    this.#breaker?.started(held)
    this.#isolation.running++
    return true
  }

  /** The outcome to act on. */
  finished(held: Held, outcome: Outcome): Outcome {
    this.#isolation.finished()
    return this.#breaker?.review(held, outcome) ?? outcome
  }

  settled(held: Held): void {
    this.#isolation.settled(held)
  }

  #isolate(held: Held): boolean {
    const isolation = this.#isolation
    if (!isolation.suspect && mustRunAlone(held.message)) isolation.suspect = held
    if (!isolation.suspect) return true
    if (isolation.suspect !== held || isolation.running > 0) return false
    if (isolation.start === 'unrecorded' && !this.#cancelWait) void this.#recordStart(held)
    return isolation.start === 'recorded'
  }

  async #recordStart(held: Held): Promise<void> {
    const { adapter, observer } = this.#options
    const isolation = this.#isolation
    isolation.start = 'recording'
    try {
      const ours = (await adapter.recordStart?.(held.message)) ?? true
      this.#failures = 0
      if (isolation.suspect !== held) return
      if (ours) {
        isolation.start = 'recorded'
        this.#wake()
      } else {
        held.lost = true
        this.#onLost([held])
      }
    } catch (error) {
      observer({ type: 'fault', operation: 'record-start', queue: adapter.name, error })
      if (isolation.suspect !== held) return
      isolation.start = 'unrecorded'
      this.#wait(outagePause(++this.#failures))
    }
  }

  #wait(ms: number): false {
    this.#cancelWait ??= this.#options.clock.after(ms, () => {
      this.#cancelWait = undefined
      this.#wake()
    })
    return false
  }
}
