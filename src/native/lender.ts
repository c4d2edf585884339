import { Changes } from '../engine/changes.ts'
import { Fetcher } from '../engine/fetcher.ts'
import { Fifo } from '../engine/fifo.ts'
import { Held, type Lease } from '../engine/held.ts'
import { Leases, leaseLost } from '../engine/leases.ts'
import { Pool } from '../engine/pool.ts'
import { amountToFetch, Prefetch } from '../engine/prefetch.ts'
import {
  type AdapterContext,
  type BatchAdapter,
  type Message,
  type Observation,
  type SettleFailure,
  type Settlement,
  SettleqError,
  type Subject,
} from '../ports/index.ts'
import { adapterFailure } from './errors.ts'
import { LentMessage } from './lent-message.ts'
import type { Puller } from './session.ts'
import { SingleTrySettler } from './single-try-settler.ts'

const BYTES_IN_A_RECEIVE = 8_000_000
const MOST_PARKED = 10_000
const LONGEST_HOARD_MS = 1_000

export interface LenderOptions extends AdapterContext {
  readonly adapter: BatchAdapter
  /** Fills in the event, or the reason why there is none. */
  decode(held: Held): void
}

interface Waiter {
  resolve(message: LentMessage | undefined): void
  reject(error: unknown): void
}

/** Hands messages to callers who settle them, and keeps their leases and their keys meanwhile. */
export class Lender implements Puller {
  readonly #options: LenderOptions
  readonly #changes = new Changes()
  readonly #waiters = new Fifo<Waiter>()
  readonly #borrowed = new Map<LentMessage, Held>()
  /** Borrowed messages whose last delete or release failed, and when. */
  readonly #failedAt = new Map<LentMessage, number>()
  readonly #prefetch: Prefetch
  readonly #leases: Leases
  readonly #settler: SingleTrySettler
  readonly #fetcher: Fetcher
  readonly #pool: Pool<Held>
  #lentAt: number | undefined

  constructor(options: LenderOptions) {
    const { adapter, clock } = options
    this.#options = options
    this.#prefetch = new Prefetch(1, adapter.capabilities)
    this.#leases = new Leases({ ...options, onLost: (lost) => this.#lose(lost), onTick: () => this.#reclaim() })
    this.#settler = new SingleTrySettler(adapter, clock)
    this.#fetcher = new Fetcher({
      ...options,
      observer: (seen) => this.#receiveFailed(seen),
      demand: (requested) => this.#demand(requested),
      bytesLeft: () => BYTES_IN_A_RECEIVE,
      onMessages: (messages, asked, ms) => this.#accept(messages, asked, ms),
      onReturn: () => this.#advance(),
    })
    this.#pool = new Pool({
      clock,
      concurrency: Number.POSITIVE_INFINITY,
      processor: { process: (delivery) => this.#lend(delivery as unknown as Held) },
      admit: (held, now) => this.#waiters.length > 0 && now < (held.lease as Lease).expiresAt,
      finished: () => {},
    })
  }

  start(): void {
    this.#fetcher.start()
  }

  /** Resolves with nothing once it has stopped, or the source has ended. */
  next(): Promise<LentMessage | undefined> {
    if (this.#lentAt !== undefined) this.#prefetch.handled(this.#options.clock.now() - this.#lentAt)
    return new Promise((resolve, reject) => {
      this.#waiters.push({ resolve, reject })
      this.#advance()
    })
  }

  async settle(message: LentMessage, action: 'delete' | 'release'): Promise<void> {
    const held = this.#borrowed.get(message)
    if (!held) throw notBorrowed(action)
    this.#borrowed.delete(message)
    this.#failedAt.delete(message)
    // A release counts as an attempt, as it does on brokers that count deliveries; one made for a stop does not.
    const kind = action === 'delete' ? 'ack' : this.#fetcher.active ? 'retry' : 'release'
    const failure = await this.#write(held, kind)
    if (failure && !failure.lost) {
      held.stage = 'running'
      this.#borrowed.set(message, held)
      this.#failedAt.set(message, this.#options.clock.now())
      throw adapterFailure(`The ${action} on queue "${this.#options.adapter.name}"`, failure.error)
    }
    this.#drop(held, failure)
    if (failure) throw leaseLost()
  }

  /** Resolves when no message is borrowed. */
  returned(): Promise<void> {
    return this.#changes.until(() => this.#borrowed.size === 0)
  }

  async drain(): Promise<void> {
    this.#fetcher.stop()
    this.#giveBack(this.#pool.takeWaiting(() => true))
    this.#advance()
    await this.#changes.until(() => this.#leases.count === 0 && this.#fetcher.idle)
  }

  abandon(reason: Error): Subject[] {
    const borrowed = [...this.#borrowed.values()]
    this.#borrowed.clear()
    this.#failedAt.clear()
    this.#giveBack(borrowed)
    this.#settler.giveUp()
    this.#leases.stopRenewing()
    for (const held of borrowed) held.abort(reason)
    return borrowed.map((held) => held.subject(this.#options.adapter.name))
  }

  #advance(): void {
    this.#pool.pump()
    this.#fetcher.fetch()
    if (!this.#fetcher.active || (this.#fetcher.ended && this.#leases.count === 0)) {
      for (const { resolve } of this.#waiters.takeAll()) resolve(undefined)
    }
    this.#changes.notify()
  }

  #demand(requested: number): number {
    const { durable, batchSize } = this.#options.adapter.capabilities
    if (this.#pool.parked > MOST_PARKED) return 0
    // Reading ahead pays only where it saves round trips.
    const readsAhead = durable && batchSize > 1 && this.#leases.bytes < 2 * BYTES_IN_A_RECEIVE
    const window = readsAhead ? this.#prefetch.window : 0
    const unserved = this.#waiters.length - this.#pool.ready - requested
    return amountToFetch(unserved, window, batchSize)
  }

  #accept(messages: readonly Message[], asked: number, ms: number): void {
    const batch = messages.map((message) => new Held(message))
    this.#prefetch.received(batch.length, asked, ms)
    this.#leases.hold(batch)
    if (!this.#fetcher.active) {
      this.#giveBack(batch)
      return
    }
    for (const held of batch) {
      this.#options.decode(held)
      held.key = held.message.key ?? held.event?.key ?? undefined
      this.#pool.add(held)
    }
  }

  #lend(held: Held): void {
    const message = new LentMessage(held)
    held.stage = 'running'
    held.locksKey = held.key !== undefined
    this.#lentAt = held.startedAt
    this.#borrowed.set(message, held)
    this.#waiters.shift()?.resolve(message)
  }

  #receiveFailed(seen: Observation): void {
    const { adapter, observer } = this.#options
    const waiters = seen.type === 'fault' ? this.#waiters.takeAll() : []
    if (waiters.length === 0 || seen.type !== 'fault') observer(seen)
    else for (const { reject } of waiters) reject(adapterFailure(`The fetch from queue "${adapter.name}"`, seen.error))
  }

  #write(held: Held, kind: 'ack' | 'retry' | 'release'): Promise<SettleFailure | undefined> {
    const { message } = held
    const settlement: Settlement = kind === 'ack' ? { kind, message } : { kind, message, delayMs: 0 }
    const written = this.#settler.settle(held, settlement)
    if (kind !== 'ack') this.#giveBackFollowers(held)
    return written
  }

  #drop(held: Held, failure: SettleFailure | undefined): void {
    this.#leases.drop(held)
    if (failure) this.#giveBackFollowers(held)
    if (held.locksKey) this.#pool.unlock(held.key as string)
    this.#advance()
  }

  // They would overtake a message that is coming back.
  #giveBackFollowers({ locksKey, key }: Held): void {
    if (locksKey && this.#options.adapter.capabilities.ordered) this.#giveBack(this.#pool.takeFollowers(key as string))
  }

  /** If this fails, the lease runs out and brings them back. */
  #giveBack(messages: readonly Held[]): void {
    const { adapter, observer } = this.#options
    let reported = false
    for (const held of messages) {
      void this.#write(held, 'release').then((failure) => {
        if (failure && !failure.lost && !reported) {
          reported = true
          observer({ type: 'fault', operation: 'release', queue: adapter.name, error: failure.error })
        }
        this.#drop(held, failure)
      })
    }
  }

  #lose(messages: Held[]): void {
    const gone = new Set(messages)
    this.#giveBack(this.#pool.takeWaiting((held) => gone.has(held)))
    for (const held of messages) if (held.stage === 'running') held.abort(leaseLost())
    this.#advance()
  }

  /** Gives back what nobody is coming for: read too far ahead, or left for a lease after a failed settlement. */
  #reclaim(): void {
    const { clock, leaseMs } = this.#options
    const now = clock.now()
    if (now - (this.#pool.first(1)[0]?.lease?.receivedAt ?? now) > LONGEST_HOARD_MS && this.#waiters.length === 0) {
      this.#prefetch.reset()
      this.#giveBack(this.#pool.takeWaiting(() => true))
    }
    for (const [message, failedAt] of this.#failedAt) {
      if (now - failedAt < leaseMs) continue
      this.#giveBack([this.#borrowed.get(message) as Held])
      this.#borrowed.delete(message)
      this.#failedAt.delete(message)
    }
    this.#advance()
  }
}

export function notBorrowed(action: string): SettleqError {
  return new SettleqError('NOT_BORROWED', `${action} takes a message that this consumer fetched and has not settled.`)
}
