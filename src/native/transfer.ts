import { classify } from '../core/classify.ts'
import { buildDeadLetter } from '../core/dead-letter.ts'
import type { Delivery } from '../core/delivery.ts'
import { decide, HANDLED, INTERRUPTED, type Outcome, type RetryPolicy } from '../core/policy.ts'
import type { Processor } from '../core/processor.ts'
import { sendEach } from '../core/producer.ts'
import { Batcher } from '../engine/batcher.ts'
import { Runner } from '../engine/runner.ts'
import {
  type AdapterContext,
  type BatchAdapter,
  type OutgoingMessage,
  type SendResult,
  type Settlement,
  SettleqError,
  type Sink,
} from '../ports/index.ts'

const LARGEST_SEND = 256
const CONSUMER = 'pipeTo'
// A sink that is down is no fault of the message, so attempts never run out.
const RETRY: RetryPolicy = { maxAttempts: Number.POSITIVE_INFINITY, delayMs: 100, factor: 2, maxDelayMs: 60_000 }
const BREAKER = { threshold: 5, cooldownMs: 100, maxCooldownMs: 5_000 }

export interface TransferOptions extends AdapterContext {
  readonly adapter: BatchAdapter
  readonly sink: Sink
  decode(delivery: Delivery): void
  isStopping(): boolean
}

interface Parcel {
  readonly message: OutgoingMessage
  done(outcome: Outcome): void
}

/** A runner whose handler is the sink, so that leases, key order and shutdown are those of a service. */
export function transferRunner(options: TransferOptions): Runner {
  const { countsDeliveries, batchSize } = options.adapter.capabilities
  // One batch is with the sink while the next gathers.
  const concurrency = countsDeliveries ? Math.min(10 * batchSize, 2 * LARGEST_SEND) : 2 * LARGEST_SEND
  return new Runner({ ...options, processor: new Transfer(options), concurrency, breaker: BREAKER })
}

class Transfer implements Processor {
  readonly queue: string
  readonly #options: TransferOptions
  readonly #batcher: Batcher<Parcel>

  constructor(options: TransferOptions) {
    this.queue = options.adapter.name
    this.#options = options
    this.#batcher = new Batcher({
      clock: options.clock,
      maxSize: LARGEST_SEND,
      // One at a time, so that the sink gets messages in the order they came.
      maxInFlight: 1,
      lingerMs: 0,
      write: (parcels) => this.#send(parcels),
    })
  }

  keyOf(delivery: Delivery): string | undefined {
    this.#options.decode(delivery)
    return delivery.event?.key ?? undefined
  }

  process<D extends Delivery>(delivery: D, done: (delivery: D, outcome: Outcome) => void): void {
    const { body, attributes } = delivery.message
    this.#options.decode(delivery)
    delivery.consumer = CONSUMER
    const message = { body, attributes, key: delivery.key, envelope: delivery.event }
    const refusal = this.#refusal(message)
    if (refusal) done(delivery, refusal)
    else this.#batcher.add({ message, done: (outcome) => done(delivery, outcome) })
  }

  conclude(delivery: Delivery, outcome: Outcome): Settlement {
    const { queue } = this
    const { message, event } = delivery
    if (outcome.kind === 'handled') return { kind: 'ack', message }
    if (outcome.kind === 'postponed') return { kind: 'release', message, delayMs: outcome.delayMs }
    const { error } = outcome
    if (outcome.kind === 'permanent' && this.#options.adapter.database) {
      const letter = buildDeadLetter({ queue, message, event, consumer: CONSUMER, reason: 'permanent', error })
      return { kind: 'dead-letter', message, letter }
    }
    // With nowhere to record it, even a message that the sink refuses for good stays in its queue.
    const failure: Outcome = { ...outcome, kind: 'transient', reason: 'exhausted' }
    const { delayMs } = decide(failure, message.attempt, RETRY, Math.random()) as { delayMs: number }
    this.#options.observer({ type: 'retry', subject: delivery.subject(queue), error, delayMs })
    return { kind: 'retry', message, delayMs }
  }

  #refusal(message: OutgoingMessage): Outcome | undefined {
    try {
      const why = this.#options.sink.refusal?.(message)
      if (!why) return undefined
      const error = new SettleqError('MESSAGE_REFUSED', `The sink refuses the message: ${why}`)
      return { kind: 'permanent', reason: 'permanent', error }
    } catch (error) {
      return classify(error)
    }
  }

  async #send(parcels: Parcel[]): Promise<void> {
    const { sink, isStopping } = this.#options
    if (isStopping()) {
      for (const { done } of parcels) done(INTERRUPTED)
      return
    }
    const messages = parcels.map(({ message }) => message)
    const results = await sendEach(sink, messages)
    parcels.forEach(({ done }, index) => {
      const result: SendResult | undefined = results[index]
      done(result?.ok ? HANDLED : classify(result?.error))
    })
  }
}
