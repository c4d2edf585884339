import type { AdapterCapabilities } from '../ports/index.ts'

const SHORTEST_HORIZON_MS = 25
const LONGEST_HORIZON_MS = 250
// More would outlive the collector's young generation, which costs more than the round trips that it saves.
const LARGEST_WINDOW = 2_000
const GROWTH = 4
const SMOOTHING = 32

/**
 * How many messages to hold beyond the free slots: what the handlers get through while the next receive is under way.
 * Fast handlers get large claims, and slow ones hoard nothing.
 */
export class Prefetch {
  readonly #concurrency: number
  readonly #largest: number
  #handlerMs: number | undefined
  #horizonMs: number = SHORTEST_HORIZON_MS
  #ceiling: number = 0

  constructor(concurrency: number, { countsDeliveries, batchSize }: AdapterCapabilities) {
    this.#concurrency = concurrency
    // Where a delivery uses an attempt, a stop must not burn many.
    this.#largest = countsDeliveries ? 3 * Math.max(concurrency, batchSize) : LARGEST_WINDOW
  }

  get window(): number {
    if (this.#handlerMs === undefined) return 0
    const turns = this.#horizonMs / this.#handlerMs
    return turns < 0.5 ? 0 : Math.floor(Math.min(this.#concurrency * turns, this.#ceiling, this.#largest))
  }

  handled(ms: number): void {
    this.#handlerMs = this.#handlerMs === undefined ? ms : this.#handlerMs + (ms - this.#handlerMs) / SMOOTHING
  }

  received(count: number, asked: number, ms: number): void {
    // Growing in steps bounds what is hoarded when a burst turns out slower than the last.
    this.#ceiling = count < asked ? GROWTH * count : Math.max(this.#ceiling, GROWTH * count)
    // A longer receive spent its time waiting for messages, and says nothing about the round trip.
    if (count === asked && ms < LONGEST_HORIZON_MS) {
      this.#horizonMs = Math.min(Math.max(3 * ms, SHORTEST_HORIZON_MS), LONGEST_HORIZON_MS)
    }
  }

  /** The handlers have become slow. */
  reset(): void {
    this.#handlerMs = undefined
    this.#ceiling = 0
  }
}

/** How many messages to ask for. With everyone served, it waits until a receive is worth its round trip. */
export function amountToFetch(unserved: number, window: number, batchSize: number): number {
  const room = unserved + window
  return unserved > 0 || room >= Math.min(window / 2, batchSize) ? room : 0
}
