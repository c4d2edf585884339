import { Batcher } from '../engine/batcher.ts'
import { Deadlines } from '../engine/deadline.ts'
import type { Held } from '../engine/held.ts'
import type { BatchAdapter, Clock, SettleFailure, Settlement } from '../ports/index.ts'

interface Request {
  readonly held: Held
  readonly settlement: Settlement
  resolve(failure: SettleFailure | undefined): void
}

/** Writes settlements in batches. Unlike the engine's settler it tries once, because a caller waits for the answer. */
export class SingleTrySettler {
  readonly #adapter: BatchAdapter
  readonly #deadlines: Deadlines
  readonly #batcher: Batcher<Request>

  constructor(adapter: BatchAdapter, clock: Clock) {
    const { batchSize, parallelReceives } = adapter.capabilities
    this.#adapter = adapter
    this.#deadlines = new Deadlines(clock)
    this.#batcher = new Batcher({
      clock,
      maxSize: batchSize,
      maxInFlight: parallelReceives || batchSize === 1 ? 16 : 2,
      lingerMs: 0,
      write: (requests) => this.#write(requests),
    })
  }

  /** Resolves with why it did not happen, if it did not. */
  settle(held: Held, settlement: Settlement): Promise<SettleFailure | undefined> {
    if (held.lost) return Promise.resolve({ message: held.message, lost: true })
    held.stage = 'concluded'
    return new Promise((resolve) => this.#batcher.add({ held, settlement, resolve }))
  }

  /** From now on a write that is never answered keeps no timer. */
  giveUp(): void {
    this.#deadlines.lift()
  }

  async #write(requests: Request[]): Promise<void> {
    for (const { held } of requests) held.stage = 'writing'
    await requests.find(({ held }) => held.renewal)?.held.renewal
    try {
      const writing = this.#adapter.settle(requests.map(({ settlement }) => settlement))
      const failures = await this.#deadlines.answer(writing)
      const failureOf = new Map(failures.map((failure) => [failure.message, failure]))
      for (const { held, resolve } of requests) resolve(failureOf.get(held.message))
    } catch (error) {
      for (const { held, resolve } of requests) resolve({ message: held.message, lost: false, error })
    }
  }
}
