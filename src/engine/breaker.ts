import type { Delivery } from '../core/delivery.ts'
import { countOption, durationOption } from '../core/options.ts'
import { LONGEST_RETRY_AFTER_MS, type Outcome } from '../core/policy.ts'
import type { BreakerOptions, Cancel, Clock } from '../ports/index.ts'

export interface BreakerPolicy {
  readonly threshold: number
  readonly cooldownMs: number
  readonly maxCooldownMs: number
}

export function breakerPolicy(options: boolean | BreakerOptions | undefined): BreakerPolicy | undefined {
  if (!options) return undefined
  const { threshold = 5, cooldown = '1s', maxCooldown = '30s' } = options === true ? {} : options
  const cooldownMs = durationOption('breaker.cooldown', cooldown, 1)
  return {
    threshold: countOption('breaker.threshold', threshold),
    cooldownMs,
    maxCooldownMs: Math.max(cooldownMs, durationOption('breaker.maxCooldown', maxCooldown, 1)),
  }
}

/** Tells an outage from bad messages: when several in a row fail transiently, the fault is not theirs. */
export class Breaker {
  readonly #policy: BreakerPolicy
  readonly #clock: Clock
  readonly #onChange: (open: boolean) => void
  readonly #wake: () => void
  readonly #failing = new Set<string>()
  #state: 'closed' | 'cooling' | 'probing' = 'closed'
  #probe: Delivery | undefined
  #cooldownMs: number = 0
  #cancelCooldown: Cancel | undefined

  constructor(policy: BreakerPolicy, clock: Clock, onChange: (open: boolean) => void, wake: () => void) {
    this.#policy = policy
    this.#clock = clock
    this.#onChange = onChange
    this.#wake = wake
  }

  /** How many handlers may start now. */
  get allowance(): number {
    if (this.#state === 'closed') return Number.POSITIVE_INFINITY
    return this.#state === 'probing' && !this.#probe ? 1 : 0
  }

  started(delivery: Delivery): void {
    if (this.#state === 'probing') this.#probe = delivery
  }

  /** The outcome to act on: during an outage, a transient failure uses no attempt. */
  review(delivery: Delivery, outcome: Outcome): Outcome {
    const failed = outcome.kind === 'transient' && outcome.reason === 'exhausted'
    const succeeded = outcome.kind === 'handled' && delivery.consumer !== undefined
    if (delivery === this.#probe) {
      this.#probe = undefined
      if (failed) this.#cool(2 * this.#cooldownMs)
      if (succeeded) this.#close()
    } else if (this.#state === 'closed') {
      if (succeeded && this.#failing.size > 0) this.#failing.clear()
      if (failed && this.#failing.add(delivery.message.id).size >= this.#policy.threshold) this.#open()
    }
    if (!failed || this.#state === 'closed') return outcome
    const asked = Math.min(outcome.retryAfterMs ?? 0, LONGEST_RETRY_AFTER_MS)
    return { kind: 'postponed', delayMs: Math.max(this.#cooldownMs, asked) }
  }

  /** Drops the timer; the next message to start is then a probe. */
  rest(): void {
    this.#cancelCooldown?.()
    if (this.#state === 'cooling') this.#state = 'probing'
  }

  #open(): void {
    this.#cool(this.#policy.cooldownMs)
    this.#onChange(true)
  }

  #close(): void {
    this.#state = 'closed'
    this.#failing.clear()
    this.#onChange(false)
  }

  #cool(ms: number): void {
    this.#state = 'cooling'
    this.#cooldownMs = Math.min(ms, this.#policy.maxCooldownMs)
    this.#cancelCooldown = this.#clock.after(this.#cooldownMs, () => {
      this.#state = 'probing'
      this.#wake()
    })
  }
}
