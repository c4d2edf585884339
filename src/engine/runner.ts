import { INTERRUPTED, type Outcome } from '../core/policy.ts'
import type { Processor } from '../core/processor.ts'
import type { DeadLetterRecorder, Message, Subject } from '../ports/index.ts'
import { Admission, type AdmissionOptions } from './admission.ts'
import { Changes } from './changes.ts'
import { Fetcher } from './fetcher.ts'
import { Held, type Lease } from './held.ts'
import { afterGrace, needsGrace } from './key-grace.ts'
import { Leases, leaseLost } from './leases.ts'
import { Pool } from './pool.ts'
import { amountToFetch, Prefetch } from './prefetch.ts'
import { Settler } from './settler.ts'

const MOST_BYTES_HELD = 32_000_000
const LONGEST_WAIT_FOR_A_SLOT_MS = 1_000

export interface RunnerOptions extends AdmissionOptions {
  readonly processor: Processor
  readonly concurrency: number
  /** Where dead letters go. Leave it out if the adapter stores them itself, or if there can be none. */
  readonly recorder?: DeadLetterRecorder
}

/** Pulls from one started adapter and sees every message through to its settlement. */
export class Runner {
  readonly #options: RunnerOptions
  readonly #changes = new Changes()
  readonly #prefetch: Prefetch
  readonly #admission: Admission
  readonly #leases: Leases
  readonly #settler: Settler
  readonly #fetcher: Fetcher
  readonly #pool: Pool<Held>

  constructor(options: RunnerOptions) {
    const onLost = (messages: Held[]): void => this.#lose(messages)
    this.#options = options
    this.#prefetch = new Prefetch(options.concurrency, options.adapter.capabilities)
    this.#admission = new Admission(options, () => this.#advance(), onLost)
    this.#leases = new Leases({ ...options, onLost, onTick: () => this.#releaseHoard() })
    this.#settler = new Settler({ ...options, recorder: options.recorder, onSettled: (done) => this.#settled(done) })
    this.#fetcher = new Fetcher({
      ...options,
      demand: (requested) => this.#demand(requested),
      bytesLeft: () => Math.min(MOST_BYTES_HELD / 4, MOST_BYTES_HELD - this.#leases.bytes),
      onMessages: (messages, asked, ms) => this.#accept(messages, asked, ms),
      onReturn: () => this.#advance(),
    })
    this.#pool = new Pool({
      ...options,
      admit: (held, now) => this.#admit(held, now),
      finished: (held, outcome) => this.#finished(held, outcome),
    })
  }

  /** Messages that were fetched and are not yet settled. */
  get held(): number {
    return this.#leases.count
  }

  /** Starts or resumes fetching. */
  start(): void {
    this.#admission.open()
    this.#fetcher.start()
  }

  /** Stops fetching and releases what has not started. Resolves when nothing is held, or on the next `start`. */
  async drain(): Promise<void> {
    this.#fetcher.stop()
    this.#release(this.#pool.takeWaiting(() => true))
    this.#settler.hurry()
    await this.#changes.until(() => this.#fetcher.active || (this.held === 0 && this.#fetcher.idle))
    if (this.#fetcher.active) return
    this.#admission.close()
    this.#options.processor.close?.()
  }

  /** Resolves once a finite source has ended and all of it is settled. */
  ended(): Promise<void> {
    return this.#changes.until(() => this.#fetcher.ended && this.held === 0 && this.#fetcher.idle)
  }

  /**
   * Cuts a drain short: aborts and releases what is running, and gives each write one last try.
   * Returns what was left unfinished. The runner cannot be started again.
   */
  abandon(reason: Error): Subject[] {
    const { processor } = this.#options
    void this.drain()
    processor.close?.()
    const unfinished = this.#leases.all().filter(({ settlement }) => settlement?.kind !== 'release')
    for (const held of unfinished.filter(({ stage }) => stage === 'running')) {
      if (!held.cancelGrace) this.#admission.finished(held, INTERRUPTED)
      held.cancelGrace?.()
      this.#release([held])
      held.abort(reason)
    }
    this.#settler.giveUp()
    this.#admission.close()
    this.#leases.stopRenewing()
    return unfinished.map((held) => held.subject(processor.queue))
  }

  /** Why no progress has been made for a whole lease, if that is so. */
  problem(): string | undefined {
    const { clock, leaseMs, processor } = this.#options
    const tooLong = (since: number | undefined): boolean => since !== undefined && clock.now() - since > leaseMs
    if (tooLong(this.#fetcher.failingSince)) return `Queue "${processor.queue}" cannot be read.`
    if (tooLong(this.#settler.failingSince)) return `Outcomes of queue "${processor.queue}" cannot be stored.`
    return undefined
  }

  #advance(): void {
    // Fetch first, so that the broker works while the handlers do.
    this.#fetcher.fetch()
    this.#pool.pump()
    this.#changes.notify()
  }

  #demand(requested: number): number {
    const { concurrency, adapter, rateLimit } = this.#options
    const { running, ready, parked } = this.#pool
    const window = rateLimit ? 0 : this.#prefetch.window
    const backlogged = this.#settler.pending > 4 * (concurrency + window) || parked > 10 * concurrency + window
    if (backlogged || this.#settler.storeIsDown || this.#leases.bytes >= MOST_BYTES_HELD) return 0
    const idleSlots = Math.min(concurrency - running, this.#admission.allowance) - ready - requested
    const ahead = this.#admission.allowance === Number.POSITIVE_INFINITY ? window : 0
    return amountToFetch(idleSlots, ahead, adapter.capabilities.batchSize)
  }

  #accept(messages: readonly Message[], asked: number, ms: number): void {
    const { processor, adapter } = this.#options
    const batch = messages.map((message) => new Held(message))
    this.#prefetch.received(batch.length, asked, ms)
    this.#leases.hold(batch)
    if (!this.#fetcher.active) {
      this.#release(batch)
      return
    }
    for (const held of batch) {
      held.key = held.message.key ?? processor.keyOf?.(held, adapter.capabilities.ordered)
      this.#pool.add(held)
    }
  }

  #admit(held: Held, now: number): boolean {
    if (!this.#admission.admit(held, now)) return false
    held.stage = 'running'
    held.locksKey = held.key !== undefined
    return true
  }

  #finished(held: Held, result: Outcome): void {
    if (held.stage !== 'running') return
    const { clock } = this.#options
    const now = clock.now()
    // A handler that we aborted, or whose message may have moved on, has not shown the message to be at fault.
    const disowned = held.lost || (held.abortReason && !held.lingering) || now >= (held.lease as Lease).expiresAt
    const outcome = this.#admission.finished(held, disowned && 'error' in result ? INTERRUPTED : result)
    this.#prefetch.handled(now - held.startedAt)
    if (needsGrace(held)) held.cancelGrace = afterGrace(clock, held, () => this.#conclude(held, outcome))
    else this.#conclude(held, outcome)
    this.#fetcher.fetch()
  }

  #conclude(held: Held, outcome: Outcome): void {
    const { processor, adapter } = this.#options
    const settlement = processor.conclude(held, outcome)
    // A handled event would otherwise survive a collection while its ack is being written.
    if (settlement.kind === 'ack') held.event = undefined
    if ('error' in outcome) held.error = outcome.error
    this.#settler.add(held, settlement, held.locksKey || !this.#fetcher.active)
    const comesBack = settlement.kind === 'retry' || settlement.kind === 'release'
    if (comesBack && held.key !== undefined && adapter.capabilities.ordered) {
      this.#release(this.#pool.takeFollowers(held.key))
    }
  }

  #settled(messages: Held[]): void {
    for (const held of messages) {
      this.#leases.drop(held)
      this.#admission.settled(held)
      // Only now: were the next of this key to start sooner, a crash could run this one again after it.
      if (!held.locksKey) continue
      if (held.lost) this.#release(this.#pool.takeFollowers(held.key as string))
      this.#pool.unlock(held.key as string)
    }
    this.#advance()
  }

  #release(messages: readonly Held[]): void {
    for (const held of messages) this.#settler.add(held, { kind: 'release', message: held.message, delayMs: 0 }, true)
  }

  #lose(messages: Held[]): void {
    const gone = new Set(messages)
    const reason = leaseLost()
    this.#release(this.#pool.takeWaiting((held) => gone.has(held)))
    for (const held of messages) if (held.stage === 'running') held.abort(reason)
    this.#advance()
  }

  /** Gives back what was prefetched for handlers that have since become slow, so that other processes can run it. */
  #releaseHoard(): void {
    const { adapter, clock, concurrency } = this.#options
    const receivedAt = this.#pool.first(1)[0]?.lease?.receivedAt ?? Number.POSITIVE_INFINITY
    if (!adapter.capabilities.countsDeliveries && clock.now() - receivedAt > LONGEST_WAIT_FOR_A_SLOT_MS) {
      const kept = new Set(this.#pool.first(concurrency - this.#pool.running))
      this.#prefetch.reset()
      this.#release(this.#pool.takeWaiting((held) => !kept.has(held)))
    }
    this.#advance()
  }
}
