import { systemClock } from '../core/clock.ts'
import type { Pipeline } from '../core/pipeline.ts'
import { sendEach } from '../core/producer.ts'
import { runBatch } from '../engine/run-batch.ts'
import type { Message, NewDeadLetter, OutgoingMessage, Sink } from '../ports/index.ts'
import { queueSink } from './binding.ts'
import { type Copy, wrapCopy } from './copy.ts'
import type { BoundQueue, Invocation } from './invocation.ts'
import { afterOutage, type Mark } from './marks.ts'
import { HANDLERS_MS, inTime } from './time-limits.ts'
import { wrap } from './wrapper.ts'

// Cloudflare could delay by 24 hours, but that is also when the free plan deletes a message.
const LONGEST_HOP_MS = 12 * 3_600_000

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
  messages: readonly Copy[],
): Promise<Mark[]> {
  const { concurrency } = queue
  const now = Date.now()
  const due: Message[] = []
  const postponed: Postponed[] = []
  for (const message of messages) {
    const delayMs = (message.until ?? now) - now
    if (delayMs > 0) postponed.push({ message, delayMs })
    else due.push(message)
  }

  const marks = new Map<Message, Mark>()
  const failed: Failed[] = []
  const conclusions = await runBatch(due, { processor, clock: systemClock, concurrency, budgetMs: HANDLERS_MS })
  for (const { settlement, error } of conclusions) {
    if (settlement.kind === 'dead-letter') failed.push({ ...settlement, error })
    else if (settlement.kind === 'release') postponed.push(settlement)
    else if (settlement.kind === 'retry') marks.set(settlement.message, settlement.delayMs)
  }

  const [unkept, unsent] = await Promise.all([
    keepLetters(invocation, queue, failed),
    resend(invocation, queue, postponed),
  ])
  for (const { message } of unkept) marks.set(message, afterOutage(message))
  for (const { message, delayMs } of unsent) marks.set(message, Math.min(delayMs, LONGEST_HOP_MS))
  return messages.map((message) => marks.get(message) ?? 'ack')
}

/** Through the DLQ, or else straight into the store. Resolves with those that are in neither. */
async function keepLetters(invocation: Invocation, queue: BoundQueue, failed: readonly Failed[]): Promise<Failed[]> {
  if (failed.length === 0) return []
  const { app, database, step } = invocation
  const report = ({ letter, error }: Failed): void => app.observer({ type: 'dead-letter', letter, error })

  const dlq = queueSink(queue.dlq?.name, queue.dlq?.producer, wrap)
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
  const now = Date.now()
  const sink = queueSink(queue.name, queue.producer, wrapCopy)
  const sent = await send(invocation, 're-send', queue, sink, postponed, ({ message, delayMs }) => ({
    body: { ...message, until: delayMs > LONGEST_HOP_MS ? now + delayMs : undefined } satisfies Copy,
    delayMs: Math.min(delayMs, LONGEST_HOP_MS),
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
