import type { Settlement } from '../ports/index.ts'
import type { Delivery } from './delivery.ts'
import type { Outcome } from './policy.ts'

/** What the engine does with one message. The engine decides only when. */
export interface Processor {
  readonly queue: string
  /** The key in the body. `brokerHasKeys` says that sending has already told the broker of an envelope's key. */
  keyOf?(delivery: Delivery, brokerHasKeys: boolean): string | undefined
  /** Never throws, and calls `done` once, perhaps before it returns. */
  process<D extends Delivery>(delivery: D, done: (delivery: D, outcome: Outcome) => void): void
  /** Decides, and reports a retry. A dead letter is reported by whoever stores it. */
  conclude(delivery: Delivery, outcome: Outcome): Settlement
  /** Drops its timers. It can be used again afterwards. */
  close?(): void
}
