import { Delivery } from '../core/delivery.ts'
import { INTERRUPTED, type Outcome } from '../core/policy.ts'
import type { Processor } from '../core/processor.ts'
import { type Cancel, type Clock, type Message, type Settlement, SettleqError } from '../ports/index.ts'
import { afterGrace, needsGrace } from './key-grace.ts'
import { Pool } from './pool.ts'

export interface BatchOptions {
  readonly processor: Processor
  readonly clock: Clock
  readonly concurrency: number
  /** When this is spent, handlers that have had half of it time out, and the other messages are released. */
  readonly budgetMs: number
}

export interface Conclusion {
  readonly settlement: Settlement
  /** What was thrown, if it failed. */
  readonly error: unknown
}

/** Runs a batch that a broker pushed to us. Resolves with a conclusion for each message, in order. */
export function runBatch(messages: readonly Message[], options: BatchOptions): Promise<Conclusion[]> {
  const { processor, clock, concurrency, budgetMs } = options
  if (messages.length === 0) return Promise.resolve([])
  const deliveries = messages.map((message) => new Delivery(message))
  const conclusions = new Map<Delivery, Conclusion>()
  const timers: Cancel[] = []

  return new Promise((resolve) => {
    function conclude(delivery: Delivery, outcome: Outcome): void {
      if (conclusions.has(delivery)) return
      const error = 'error' in outcome ? outcome.error : undefined
      conclusions.set(delivery, { settlement: processor.conclude(delivery, outcome), error })
      if (conclusions.size < deliveries.length) return
      for (const cancel of timers) cancel()
      processor.close?.()
      resolve(deliveries.map((each) => conclusions.get(each) as Conclusion))
    }

    function unlock({ key }: Delivery): void {
      if (key !== undefined) pool.unlock(key)
      pool.pump()
    }

    function windUp(): void {
      const error = new SettleqError('TIMEOUT', `The batch did not end within ${budgetMs} ms.`)
      for (const delivery of pool.takeWaiting(() => true)) conclude(delivery, INTERRUPTED)
      for (const delivery of deliveries.filter((each) => !conclusions.has(each))) {
        // One that started late was cut short by its neighbours, and has not failed.
        const hadItsTime = clock.now() - delivery.startedAt >= budgetMs / 2
        conclude(delivery, hadItsTime ? { kind: 'transient', reason: 'exhausted', error } : INTERRUPTED)
        delivery.abort(error)
      }
    }

    const pool = new Pool<Delivery>({
      processor,
      clock,
      concurrency,
      finished(delivery: Delivery, outcome: Outcome): void {
        if (needsGrace(delivery)) timers.push(afterGrace(clock, delivery, () => unlock(delivery)))
        else if (delivery.key !== undefined) pool.unlock(delivery.key)
        conclude(delivery, outcome)
      },
    })
    timers.push(clock.after(budgetMs, windUp))
    for (const delivery of deliveries) {
      delivery.key = delivery.message.key ?? processor.keyOf?.(delivery, false)
      pool.add(delivery)
    }
    pool.pump()
  })
}
