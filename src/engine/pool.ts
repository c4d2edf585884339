import type { Delivery } from '../core/delivery.ts'
import type { Outcome } from '../core/policy.ts'
import type { Processor } from '../core/processor.ts'
import type { Clock } from '../ports/index.ts'
import { Fifo } from './fifo.ts'

// Handlers that never wait on I/O would otherwise keep heartbeats, acks and the next fetch from running.
const LONGEST_TURN_MS = 2

export interface PoolOptions<D extends Delivery> {
  readonly processor: Pick<Processor, 'process'>
  readonly clock: Clock
  readonly concurrency: number
  /** Asked just before a start. After a refusal the pool waits for `pump`. */
  admit?(delivery: D, now: number): boolean
  /** The slot is free again. The delivery's key stays taken until `unlock`. */
  finished(delivery: D, outcome: Outcome): void
}

/** Sliding slots: a delivery starts as soon as any slot is free and no other of its key is ahead of it. */
export class Pool<D extends Delivery> {
  running: number = 0
  /** Waiting behind another of their key. */
  parked: number = 0
  readonly #options: PoolOptions<D>
  readonly #ready = new Fifo<D>()
  readonly #followers = new Map<string, Fifo<D>>()
  #pumping: boolean = false
  #turnEndsAt: number | undefined
  #outOfTime: boolean = false

  constructor(options: PoolOptions<D>) {
    this.#options = options
  }

  /** Waiting only for a slot. */
  get ready(): number {
    return this.#ready.length
  }

  /** The next to start. */
  first(count: number): D[] {
    return this.#ready.first(count)
  }

  /** Call `pump` after adding. */
  add(delivery: D): void {
    const followers = delivery.key === undefined ? undefined : this.#followers.get(delivery.key)
    if (followers) {
      followers.push(delivery)
      this.parked++
      return
    }
    if (delivery.key !== undefined) this.#followers.set(delivery.key, new Fifo())
    this.#ready.push(delivery)
  }

  /** Lets the next of this key go. Call `pump` afterwards. */
  unlock(key: string): void {
    const next = this.#followers.get(key)?.shift()
    if (!next) {
      this.#followers.delete(key)
      return
    }
    this.parked--
    this.#ready.push(next)
  }

  takeFollowers(key: string): D[] {
    const followers = this.#followers.get(key)?.takeAll() ?? []
    this.parked -= followers.length
    return followers
  }

  /** Removes the unstarted deliveries that `unwanted` picks, each with those behind it in its key. */
  takeWaiting(unwanted: (delivery: D) => boolean): D[] {
    const taken: D[] = []
    for (const followers of this.#followers.values()) {
      let cut = false
      for (const follower of followers.takeAll()) {
        cut ||= unwanted(follower)
        if (cut) taken.push(follower)
        else followers.push(follower)
      }
    }
    this.parked -= taken.length
    for (const delivery of this.#ready.takeAll()) {
      if (!unwanted(delivery)) {
        this.#ready.push(delivery)
        continue
      }
      taken.push(delivery)
      if (delivery.key === undefined) continue
      for (const follower of this.takeFollowers(delivery.key)) taken.push(follower)
      this.#followers.delete(delivery.key)
    }
    return taken
  }

  /** Starts what can start. */
  pump(): void {
    if (this.#pumping) return
    const { processor, clock, concurrency, admit } = this.#options
    this.#pumping = true
    while (this.running < concurrency && this.#ready.length > 0) {
      const delivery = this.#ready.peek() as D
      const now = clock.now()
      if (!this.#hasTime(now) || (admit && !admit(delivery, now))) break
      this.#ready.shift()
      this.running++
      delivery.startedAt = now
      processor.process(delivery, this.#done)
    }
    this.#pumping = false
  }

  readonly #done = (delivery: D, outcome: Outcome): void => {
    this.running--
    this.#options.finished(delivery, outcome)
    this.pump()
  }

  #hasTime(now: number): boolean {
    if (this.#turnEndsAt === undefined) {
      this.#turnEndsAt = now + LONGEST_TURN_MS
      this.#options.clock.defer(() => {
        this.#turnEndsAt = undefined
        if (this.#outOfTime) this.pump()
      })
    }
    this.#outOfTime = now >= this.#turnEndsAt
    return !this.#outOfTime
  }
}
