import { systemClock } from '../core/clock.ts'
import { LONGEST_DELAY_MS } from '../core/cloudflare-limits.ts'
import type { Pipeline } from '../core/pipeline.ts'
import { sendEach } from '../core/producer.ts'
import { runBatch } from '../engine/run-batch.ts'
import type { Message, NewDeadLetter, OutgoingMessage, Sink } from '../ports/index.ts'
import { bindingSink, isBinding } from './binding.ts'
import { type BoundQueue, type Invocation, missingBinding } from './invocation.ts'
import { afterOutage, type Mark } from './marks.ts'
import { HANDLERS_MS, inTime } from './time-limits.ts'
import { wrap } from './wrapper.ts'

interface Failed {
  readonly message: Message
  readonly letter: NewDeadLetter
  readonly error: unknown
}

interface Postponed {
  readonly message: Message
  readonly delayMs: number
}

/** Runs a batch, stores what has to be stored, and only then gives each message its mark. */
export async function consume(
  invocation: Invocation,
  queue: BoundQueue,
  processor: Pipeline,
  messages: readonly Message[],
): Promise<Mark[]> {
  const { concurrency } = queue
  const conclusions = await runBatch(messages, { processor, clock: systemClock, concurrency, budgetMs: HANDLERS_MS })

  const failed: Failed[] = []
  const postponed: Postponed[] = []
  for (const { settlement, error } of conclusions) {
    if (settlement.kind === 'dead-letter') failed.push({ ...settlement, error })
    else if (settlement.kind === 'release') postponed.push(settlement)
  }
  const unsafe = await Promise.all([keepLetters(invocation, queue, failed), resend(invocation, queue, postponed)])
  const mustReturn = new Set(unsafe.flat().map(({ message }) => message))

  return conclusions.map(({ settlement }): Mark => {
    if (settlement.kind === 'retry') return settlement.delayMs
    if (!mustReturn.has(settlement.message)) return 'ack'
    return settlement.kind === 'release' ? settlement.delayMs : afterOutage(settlement.message)
  })
}

/** Through the DLQ, or else straight into the store. Resolves with those that are in neither. */
async function keepLetters(invocation: Invocation, queue: BoundQueue, failed: readonly Failed[]): Promise<Failed[]> {
  if (failed.length === 0) return []
  const { app, database, step } = invocation
  const report = ({ letter, error }: Failed): void => app.observer({ type: 'dead-letter', letter, error })

  const dlq = isBinding(queue.dlq?.producer) ? bindingSink(queue.dlq.producer, wrap) : missingBinding(queue.dlq?.name)
  const fitting = failed.filter(({ letter }) => !dlq.refusal?.({ body: letter }))
  const sent = await send(invocation, 'DLQ send', queue, dlq, fitting, ({ letter }) => ({ body: letter }))
  sent.forEach(report)

  const rest = failed.filter((each) => !sent.has(each))
  if (rest.length === 0) return []
  const write = (): Promise<void> => database.deadLetters.record(rest.map(({ letter }) => letter))
  if (!(await step('dead-letter write', queue.name, write))) return rest
  rest.forEach(report)
  return []
}

/** A retry would use an attempt, so a copy takes the message's place. Resolves with those that have no copy. */
async function resend(
  invocation: Invocation,
  queue: BoundQueue,
  postponed: readonly Postponed[],
): Promise<Postponed[]> {
  if (postponed.length === 0) return []
  if (postponed.some(({ delayMs }) => delayMs > LONGEST_DELAY_MS)) {
    const message = "A snooze was cut to 24 hours, Cloudflare's longest delay. The handler must snooze again then."
    invocation.app.observer({ type: 'warning', queue: queue.name, message })
  }
  const sent = await send(invocation, 're-send', queue, queue.sink, postponed, ({ message, delayMs }) => ({
    body: message.body,
    delayMs: Math.min(delayMs, LONGEST_DELAY_MS),
  }))
  return postponed.filter((each) => !sent.has(each))
}

/** Resolves with the items that the broker is known to have, and reports the first failure. */
async function send<Item>(
  { app }: Invocation,
  operation: string,
  queue: BoundQueue,
  sink: Sink,
  items: readonly Item[],
  toMessage: (item: Item) => OutgoingMessage,
): Promise<Set<Item>> {
  const timed: Sink = { send: (messages) => inTime(sink.send(messages)) }
  const results = await sendEach(timed, items.map(toMessage))
  const failure = results.find((result) => !result.ok)
  if (failure) app.observer({ type: 'fault', operation, queue: queue.name, error: failure.error })
  return new Set(items.filter((_, index) => results[index]?.ok))
}
