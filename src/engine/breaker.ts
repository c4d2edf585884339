import type { Delivery } from '../core/delivery.ts'
import { countOption, durationOption, fieldsOption } from '../core/options.ts'
import { LONGEST_RETRY_AFTER_MS, type Outcome } from '../core/policy.ts'
import type { BreakerOptions, Cancel, Clock } from '../ports/index.ts'

const MOST_PROBES = 128
const MOST_REMEMBERED = 100_000

interface Outage {
  readonly probes: Set<Delivery>
  rounds: number
  allowance: number
  cooldownMs: number
  cancelCooldown?: Cancel
}

export interface BreakerPolicy {
  readonly threshold: number
  readonly cooldownMs: number
  readonly maxCooldownMs: number
}

export function breakerPolicy(options: boolean | BreakerOptions | undefined): BreakerPolicy | undefined {
  if (!options) return undefined
  const {
    threshold = 5,
    cooldown = '1s',
    maxCooldown = '30s',
  } = options === true ? {} : fieldsOption('breaker', options, ['threshold', 'cooldown', 'maxCooldown'])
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
  /** Messages that have failed since the last success. */
  readonly #failing = new Set<string>()
  /** Messages that failed before it. If one fails again, the dependency has worked in between. */
  readonly #doubted = new Set<string>()
  #outage: Outage | undefined

  constructor(policy: BreakerPolicy, clock: Clock, onChange: (open: boolean) => void, wake: () => void) {
    this.#policy = policy
    this.#clock = clock
    this.#onChange = onChange
    this.#wake = wake
  }

  /** How many handlers may start now. */
  get allowance(): number {
    return this.#outage?.allowance ?? Number.POSITIVE_INFINITY
  }

  started(delivery: Delivery): void {
    if (!this.#outage) return
    this.#outage.allowance--
    this.#outage.probes.add(delivery)
  }

  /** The outcome to act on: during an outage, a transient failure uses no attempt. */
  review(delivery: Delivery, outcome: Outcome): Outcome {
    const { id } = delivery.message
    const wasProbe = this.#outage?.probes.delete(delivery)
    if (outcome.kind === 'transient' && outcome.reason === 'exhausted') {
      if (!this.#doubted.has(id) && this.#failing.size < MOST_REMEMBERED) this.#failing.add(id)
      if (!this.#outage && this.#failing.size >= this.#policy.threshold) this.#open()
      if (!this.#outage) return outcome
      if (wasProbe) this.#cool(this.#outage)
      const asked = Math.min(outcome.retryAfterMs ?? 0, LONGEST_RETRY_AFTER_MS)
      return { kind: 'postponed', delayMs: Math.max(this.#outage.cooldownMs, asked) }
    }
    // What was already running when it opened proves nothing.
    if (this.#outage && !wasProbe) return outcome
    if (outcome.kind === 'handled' && delivery.consumer !== undefined) this.#succeeded(id)
    else if (this.#outage) this.#outage.allowance++
    return outcome
  }

  /** Drops the timer; the next message to start is then a probe. */
  rest(): void {
    this.#outage?.cancelCooldown?.()
    if (this.#outage) Object.assign(this.#outage, { allowance: 1, cancelCooldown: undefined })
  }

  #open(): void {
    this.#outage = { rounds: 0, allowance: 0, cooldownMs: 0, probes: new Set() }
    this.#cool(this.#outage)
    this.#onChange(true)
  }

  // Each round has twice the probes of the last, so that a run of bad messages cannot hide the good ones behind it.
  #cool(outage: Outage): void {
    if (outage.cancelCooldown) return
    const growth = 2 ** outage.rounds++
    outage.cooldownMs = Math.min(this.#policy.cooldownMs * growth, this.#policy.maxCooldownMs)
    outage.cancelCooldown = this.#clock.after(outage.cooldownMs, () => {
      outage.cancelCooldown = undefined
      outage.allowance = Math.min(growth, MOST_PROBES)
      this.#wake()
    })
  }

  #succeeded(id: string): void {
    if (this.#failing.size > 0) {
      if (this.#doubted.size >= MOST_REMEMBERED) this.#doubted.clear()
      for (const failed of this.#failing) this.#doubted.add(failed)
      this.#failing.clear()
    }
    if (this.#doubted.size > 0) this.#doubted.delete(id)
    if (!this.#outage) return
    this.#outage.cancelCooldown?.()
    this.#outage = undefined
    this.#onChange(false)
  }
}
