import { brokerLetter } from '../core/broker-letter.ts'
import { type Message, type NewDeadLetter, SettleqError } from '../ports/index.ts'
import type { BoundQueue, Invocation } from './invocation.ts'
import { afterOutage, type Mark } from './marks.ts'
import { unwrap } from './wrapper.ts'

/** Moves a batch of the queue's DLQ into the store, in one write. */
export async function drain(invocation: Invocation, queue: BoundQueue, messages: readonly Message[]): Promise<Mark[]> {
  const { app, database, step } = invocation
  const moved: NewDeadLetter[] = []
  const letters = messages.map((message) => {
    const wrapped = unwrap(message.body)
    if (wrapped) return wrapped
    const letter = brokerLetter(queue.name, queue.codec, message)
    moved.push(letter)
    return letter
  })
  if (!(await step('DLQ drain', queue.name, () => database.deadLetters.record(letters)))) {
    return messages.map(afterOutage)
  }
  // A wrapped letter was reported when it was sent.
  for (const letter of moved)
    app.observer({ type: 'dead-letter', letter, error: new SettleqError('MOVED_BY_BROKER', letter.error) })
  return messages.map(() => 'ack')
}
