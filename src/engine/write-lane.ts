import { sleep } from '../core/clock.ts'
import { outagePause } from '../core/policy.ts'
import type { AdapterContext, BatchAdapter } from '../ports/index.ts'
import { Batcher } from './batcher.ts'
import type { Held } from './held.ts'

export type Write = (messages: Held[]) => Promise<{ failed: Held[]; error?: unknown }>

type LaneContext = AdapterContext & { readonly adapter: BatchAdapter }

/** One kind of write, batched. What fails goes back in after a growing pause. */
export class WriteLane {
  failingSince: number | undefined
  readonly #options: LaneContext
  readonly #operation: string
  readonly #write: Write
  readonly #batcher: Batcher<Held>
  readonly #givingUp = new AbortController()
  #abandon: ((messages: Held[]) => void) | undefined
  #failures: number = 0

  constructor(
    options: LaneContext,
    operation: string,
    write: Write,
    sizes: { maxSize: number; maxInFlight: number; lingerMs: number },
  ) {
    this.#options = options
    this.#operation = operation
    this.#write = write
    this.#batcher = new Batcher({ ...sizes, clock: options.clock, write: (messages) => this.#attempt(messages) })
  }

  add(held: Held, urgent: boolean): void {
    this.#batcher.add(held, urgent)
  }

  hurry(): void {
    void this.#batcher.flush()
  }

  giveUp(abandon: (messages: Held[]) => void): void {
    this.#abandon = abandon
    this.#givingUp.abort()
    this.hurry()
  }

  async #attempt(messages: Held[]): Promise<void> {
    const { clock, observer, adapter } = this.#options
    const { failed, error } = await this.#write(messages).catch((error: unknown) => ({
      failed: messages.filter(({ stage }) => stage !== 'settled'),
      error,
    }))
    if (failed.length < messages.length) {
      this.#failures = 0
      this.failingSince = undefined
    }
    if (failed.length === 0) return

    for (const held of failed) held.stage = 'concluded'
    observer({ type: 'fault', operation: this.#operation, queue: adapter.name, error })
    if (this.#abandon) return this.#abandon(failed)
    this.failingSince ??= clock.now()
    const paused = sleep(clock, outagePause(++this.#failures), this.#givingUp.signal).then(() => {
      for (const held of failed) this.add(held, true)
    })
    // A write that failed whole means an outage: keeping its place is what slows the others down too.
    if (failed.length === messages.length) await paused
  }
}
