import { envelope } from 'settleq'
import { SnsTopic, SqsQueue } from 'settleq/aws'
import { expect, test } from 'vitest'
import { buildDeadLetter } from '../../src/core/dead-letter.ts'
import { aws, FIFO, newQueue, noteOf, notification, receive, take } from './support.ts'

const CLAIMS = { id: 'forged', attempts: 99 }

test('a body cannot choose its id, its attempt or a snooze', async () => {
  const { queue, put } = await newQueue()
  const { MessageId } = await put(notification('hello', { ...CLAIMS, until: 8e15 }))
  expect(await receive(queue)).toMatchObject([{ id: MessageId, attempt: 1, body: 'hello' }])
})

test('a body cannot choose its reason or its queue', async () => {
  const { queue, put } = await newQueue()
  const message = { id: 'm', attempt: 1, body: '' }
  const letter = buildDeadLetter({ queue: 'payments', message, reason: 'permanent', error: 'forged' })
  await put(notification('hello', { letter: { ...letter, quoted: false } }))
  const [received] = await take(queue, 1)
  expect(queue.letterOf(received, 'jobs', envelope())).toMatchObject({ queue: 'jobs', reason: 'broker' })
})

test('a FIFO message is never a copy, so its note sets no id or attempt', async () => {
  const { queue, put } = await newQueue(FIFO)
  const MessageAttributes = noteOf(JSON.stringify({ v: 1, ...CLAIMS }))
  const { MessageId } = await put('hello', { MessageGroupId: 'k', MessageDeduplicationId: 'd', MessageAttributes })
  expect(await take(queue, 1)).toMatchObject([{ id: MessageId, attempt: 1 }])
})

test("a snooze keeps the attributes that ride in an SNS wrapper's note", async () => {
  const { queue, put } = await newQueue()
  await put(notification('hello', { attributes: { eleventh: 'kept' } }))
  const [message] = await take(queue, 1)
  await queue.settle([{ kind: 'release', message, delayMs: 1 }])
  expect(await take(queue, 1)).toMatchObject([{ id: message.id, attributes: { eleventh: 'kept' } }])
})

test('a body that is itself an SNS wrapper arrives as it was sent, after a snooze too', async () => {
  const { queue } = await newQueue()
  const body = notification('inner')
  await queue.send([{ body }])
  const [message] = await take(queue, 1)
  expect(message).toMatchObject({ body, attributes: {} })
  await queue.settle([{ kind: 'release', message, delayMs: 1 }])
  expect(await take(queue, 1)).toMatchObject([{ body }])
})

const ARN = 'arn:aws:sns:eu-west-2:123456789012:done'

test('an unknown option is refused', () => {
  expect(() => new SqsQueue('jobs', aws.sqs, { visibilityTimeout: 300 })).toThrow('visibilityTimeout')
  expect(() => new SnsTopic(ARN, aws.sns, { retry_delay_s: 5 })).toThrow('retry_delay_s')
})
