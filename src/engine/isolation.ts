import type { Delivery } from '../core/delivery.ts'

/** Lets one suspect have the process to itself. Every queue of a service shares one instance. */
export class Isolation {
  /** The suspect that is running alone, or waiting to. */
  suspect: Delivery | undefined
  /** Whether the suspect's start has been stored. */
  start: 'unrecorded' | 'recording' | 'recorded' = 'unrecorded'
  /** Handlers running in the process. */
  running: number = 0
  readonly #wakers = new Set<() => void>()

  /** `wake` is called whenever a blocked queue should look again. Returns the way to leave. */
  join(wake: () => void): () => void {
    this.#wakers.add(wake)
    return () => this.#wakers.delete(wake)
  }

  finished(): void {
    if (--this.running === 0 && this.suspect) this.#wakeAll()
  }

  // Not before the settlement is stored, or the next crash would be blamed on this suspect too.
  settled(delivery: Delivery): void {
    if (delivery !== this.suspect) return
    this.suspect = undefined
    this.start = 'unrecorded'
    this.#wakeAll()
  }

  #wakeAll(): void {
    for (const wake of this.#wakers) queueMicrotask(wake)
  }
}
