import { brokerLetter } from '../core/broker-letter.ts'
import type { Delivery } from '../core/delivery.ts'
import type { Outcome } from '../core/policy.ts'
import type { Processor } from '../core/processor.ts'
import type { Codec, NewDeadLetter, Settlement } from '../ports/index.ts'
import type { DeadLetterQueue } from './service-options.ts'

/** Turns each message of a broker's DLQ into a dead letter of the queue that it came from. */
export function dlqDrain(dlq: DeadLetterQueue, queue: string, codec: Codec): Processor {
  const letters = new WeakMap<Outcome, NewDeadLetter>()
  return {
    queue: dlq.name,
    process<D extends Delivery>(delivery: D, done: (delivery: D, outcome: Outcome) => void): void {
      const { message } = delivery
      const letter = dlq.letterOf?.(message, queue, codec) ?? brokerLetter(queue, codec, message)
      const outcome: Outcome = { kind: 'permanent', reason: letter.reason, error: letter.error_detail }
      letters.set(outcome, letter)
      done(delivery, outcome)
    },
    conclude({ message }: Delivery, outcome: Outcome): Settlement {
      const letter = letters.get(outcome)
      return letter ? { kind: 'dead-letter', message, letter } : { kind: 'release', message, delayMs: 0 }
    },
  }
}
