import { ConsumerError, envelope } from 'settleq'
import { MemoryQueue, openDatabase } from 'settleq/native'
import { describe, expect, test } from 'vitest'
import { buildDeadLetter } from '../../src/core/dead-letter.ts'
import { createDatabase } from '../support/database.ts'
import { FIFO, failEntries, newQueue, noteOf, notification, receive, serve, take, textAttributes } from './support.ts'

const BODY = '{ "event_id": "e", "topic": "t", "payload": 12345678901234567890 }'
const refuse = () => {
  throw ConsumerError.permanent('bad VAT id \uFFFF', { code: 'VAT', cause: new TypeError('inner') })
}
const letterFor = (message) =>
  buildDeadLetter({
    queue: 'jobs',
    message: { id: 'm', attempt: 2, ...message },
    reason: 'exhausted',
    error: new Error('down'),
  })

describe.each([
  ['standard', {}, {}],
  ['FIFO', FIFO, { MessageGroupId: 'k', MessageDeduplicationId: 'e' }],
])('on a %s queue', (_kind, attributes, ids) => {
  test('a replay returns the exact body with its attributes and key, and a fresh attempt', async () => {
    const { queue, put, size } = await newQueue(attributes)
    const blob = { DataType: 'Binary', BinaryValue: new Uint8Array([0, 255]) }
    await put(BODY, { ...ids, MessageAttributes: { ...textAttributes(9), blob } })
    const seen = []
    const handle = (_event, ctx) => seen.push(ctx.message) === 1 && refuse()
    const { letters, replay } = await serve(queue, handle, { database: await createDatabase() })
    await expect.poll(size).toBe(0)
    expect(await replay(await letters())).toMatchObject({ count: 1 })
    await expect.poll(() => seen.length).toBe(2)
    expect(seen[1]).toEqual({ ...seen[0], id: expect.not.stringMatching(seen[0].id) })
    expect(seen[1]).toMatchObject({ body: BODY, attempt: 1, attributes: { blob: { BinaryValue: 'AP8=' } } })
  })

  test('with no database a letter goes to the DLQ, and a later drain recovers all of it', async () => {
    const [source, dlq] = [await newQueue(attributes), await newQueue(attributes)]
    await source.put(BODY, { ...ids, MessageAttributes: textAttributes(10) })
    const made = []
    const options = { entry: { dlq: dlq.queue }, onDeadLetter: (letter) => made.push(letter) }
    const first = await serve(source.queue, refuse, { ...options, database: undefined })
    await expect.poll(source.size).toBe(0)
    await first.service.stop()
    expect(dlq.entries('SendMessageBatch')).toMatchObject([{ MessageBody: BODY }])

    const { letters } = await serve(source.queue, refuse, options)
    await expect.poll(dlq.size).toBe(0)
    expect(made[0]).toMatchObject({ reason: 'permanent', attempts: 1, attributes: textAttributes(10) })
    expect(await letters()).toMatchObject([made[0]])
  })
})

test('a message is deleted only after its row is stored', async () => {
  const { queue, put, size, entries } = await newQueue()
  const database = openDatabase('memory:')
  const { deadLetters } = database
  let failures = 0
  deadLetters.record = () => Promise.reject(new Error(`down ${++failures}`))
  await put(BODY)
  const { letters } = await serve(queue, refuse, { database })
  await expect.poll(() => failures).toBeGreaterThan(2)
  expect(entries('DeleteMessageBatch')).toEqual([])
  delete deadLetters.record
  await expect.poll(size).toBe(0)
  expect(await letters()).toMatchObject([{ body: BODY, attempts: 1 }])
})

test('what SQS moved to the DLQ is drained into the table', async () => {
  const dlq = await newQueue()
  const source = await newQueue({ RedrivePolicy: JSON.stringify({ deadLetterTargetArn: dlq.arn, maxReceiveCount: 1 }) })
  const { MessageId } = await source.put(BODY)
  const { letters } = await serve(source.queue, () => Promise.reject(new Error('down')), { entry: { dlq: dlq.queue } })
  await expect
    .poll(letters)
    .toMatchObject([
      { queue: source.name, message_id: MessageId, event_id: 'e', body: BODY, reason: 'broker', attempts: null },
    ])
  await expect.poll(dlq.size).toBe(0)
})

test('in a shared DLQ a moved message belongs to the queue that SQS names, whatever note it carries', async () => {
  const { queue, proxy } = await newQueue()
  proxy.on('ReceiveMessage', async (_input, forward) => {
    const { Messages } = await forward()
    Messages[0].Attributes.DeadLetterQueueSourceArn = 'arn:aws:sqs:us-east-1:000000000000:other'
    return { Messages }
  })
  await queue.record([letterFor({ body: BODY })])
  const [message] = await receive(queue)
  expect(queue.letterOf(message, 'jobs', envelope())).toMatchObject({ queue: 'other', reason: 'broker' })
})

describe('as a DLQ', () => {
  async function roundTrip(letter, attributes) {
    const { queue } = await newQueue(attributes)
    await queue.record([letter])
    const [message] = await take(queue, 1)
    return { message, drained: queue.letterOf(message, 'jobs', envelope()) }
  }

  test('it shows the reason in plain attributes', async () => {
    const { message } = await roundTrip(letterFor({ body: BODY }))
    expect(message.attributes).toEqual({
      'settleq.reason': { DataType: 'String', StringValue: 'exhausted' },
      'settleq.error': { DataType: 'String', StringValue: 'down' },
    })
  })

  test.each([[''], ['a\0b'], ['\u0007\uFFFF'], [new Uint8Array([255, 0])], [{ an: 'object' }]])(
    'it keeps the body %j, which SQS itself would not',
    async (body) => {
      const letter = letterFor({ body })
      expect((await roundTrip(letter)).drained).toEqual(letter)
    },
  )

  test('near the size limit it drops the stack, and then the reason, but never the body', async () => {
    const limit = { MaximumMessageSize: '1024' }
    const brief = letterFor({ body: 'x'.repeat(500) })
    expect((await roundTrip(brief, limit)).drained).toEqual({
      ...brief,
      error_detail: { name: 'Error', message: 'down' },
    })
    const body = 'x'.repeat(1_024)
    expect((await roundTrip(letterFor({ body }), limit)).drained).toMatchObject({ body, reason: 'broker' })
  })

  test('a note that no store would take is ignored', async () => {
    const { drained } = await roundTrip({ ...letterFor({ body: BODY }), topic: 'a\0b' })
    expect(drained).toMatchObject({ reason: 'broker', topic: 't' })
  })

  test('after a partial failure it rejects, and then sends only what is missing', async () => {
    const { queue, proxy, size } = await newQueue()
    const letters = ['a', 'b', 'c'].map((id) => letterFor({ id, body: id }))
    proxy.on(
      'SendMessageBatch',
      failEntries(({ MessageBody }) => MessageBody === 'b'),
    )
    await expect(queue.record(letters)).rejects.toMatchObject({ code: 'E1003' })
    proxy.off('SendMessageBatch')
    await queue.record(letters)
    expect(await size()).toBe(3)
  })
})

describe('a DLQ that could not take every dead letter', () => {
  const small = { MaximumMessageSize: '1024' }
  const start = async (source, dlq, database) => serve(source, refuse, { entry: { dlq: dlq.queue }, database })

  test('is refused at the start if it is smaller than its source, unless a database takes the letters', async () => {
    const [source, dlq] = [await newQueue({ MaximumMessageSize: '2048' }), await newQueue(small)]
    await expect(start(source.queue, dlq)).rejects.toMatchObject({
      code: 'E0004',
      message: expect.stringMatching(`"${dlq.name}".*1024.*2048`),
    })
    expect(source.proxy.calls('ReceiveMessage')).toEqual([])
    await start(source.queue, dlq, 'memory:')
  })

  test.each([
    ['a standard queue', async () => (await newQueue()).queue, FIFO],
    ['a FIFO queue', async () => (await newQueue(FIFO)).queue, {}],
    ['a memory queue', async () => new MemoryQueue('jobs'), {}],
  ])('is refused at the start if it is of another kind than %s', async (_kind, source, attributes) => {
    const dlq = await newQueue(attributes)
    for (const database of [undefined, 'memory:']) {
      await expect(start(await source(), dlq, database)).rejects.toMatchObject({
        code: 'E0001',
        message: expect.stringContaining('same kind'),
      })
    }
  })

  test.each([
    ['an attribute named settleq', 'x'.repeat(1_000), noteOf('mine')],
    ['an SNS wrapper around NUL', notification(`\0${'x'.repeat(900)}`), undefined],
  ])('does not stall on a full-size message with %s', async (_case, body, MessageAttributes) => {
    const [source, dlq] = [await newQueue(small), await newQueue(small)]
    await source.put(body, { MessageAttributes })
    await start(source.queue, dlq)
    await expect.poll(source.size).toBe(0)
    expect((await take(dlq.queue, 1))[0].body).toContain('x'.repeat(900))
  })
})

test('a FIFO DLQ keeps two letters that claim one id', async () => {
  const { queue, size } = await newQueue(FIFO)
  await queue.record([letterFor({ body: 'first' }), letterFor({ body: 'second' })])
  expect(await size()).toBe(2)
})
