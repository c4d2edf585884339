import { envelope, SendError } from 'settleq'
import { SqsQueue } from 'settleq/aws'
import { createService } from 'settleq/native'
import { expect, test } from 'vitest'
import { sqsError } from '../support/aws.ts'
import { aws, FIFO, failEntries, never, newQueue, startAdapter, take, textAttributes } from './support.ts'

const producerFor = (adapter) => createService({ queues: [{ adapter, codec: envelope() }] })
const events = (count, more = {}) =>
  Array.from({ length: count }, (_, index) => ({ event_id: `e${index}`, topic: 't', payload: index, ...more }))
const idsOf = (entries) => entries.map(({ MessageBody }) => JSON.parse(MessageBody).event_id)

test('sends need no start, look the URL up once, and share calls', async () => {
  const { queue, proxy, size } = await newQueue()
  const producer = producerFor(queue)
  await Promise.all(events(25).map((event) => producer.send(event)))
  expect(proxy.calls().map(({ action }) => action)).toEqual(['GetQueueUrl', ...Array(3).fill('SendMessageBatch')])
  expect(await size()).toBe(25)
})

test('a batch is split by bytes, not characters', async () => {
  const { queue, proxy, size } = await newQueue()
  await producerFor(queue).sendBatch(events(5, { payload: 'é'.repeat(200_000) }))
  expect(proxy.calls('SendMessageBatch').map(({ input }) => input.Entries.length)).toEqual([2, 2, 1])
  expect(await size()).toBe(5)
})

test('when entry 3 is rejected the caller learns which, and the others are not sent again', async () => {
  const { queue, proxy, entries, size } = await newQueue()
  proxy.on(
    'SendMessageBatch',
    failEntries((_entry, index) => index === 3),
  )
  const error = await producerFor(queue)
    .sendBatch(events(6))
    .catch((thrown) => thrown)
  expect(error).toBeInstanceOf(SendError)
  expect(error.failed).toMatchObject([{ index: 3, event_id: 'e3', error: { kind: 'transient' } }])
  expect(entries('SendMessageBatch')).toHaveLength(6)
  expect(await size()).toBe(5)
})

test('an entry that the answer leaves out does not count as sent', async () => {
  const { queue, proxy } = await newQueue()
  proxy.on('SendMessageBatch', () => ({ Successful: [], Failed: [] }))
  expect(await queue.send([{ body: 'a' }])).toMatchObject([{ ok: false, error: { kind: 'transient' } }])
})

test('a message that fails a whole call takes no neighbour with it', async () => {
  const { queue, proxy, size } = await newQueue()
  proxy.on('SendMessageBatch', ({ Entries }, forward) =>
    Entries.some(({ MessageBody }) => MessageBody === 'bad') ? sqsError('InvalidMessageContents', 'No.') : forward(),
  )
  const results = await queue.send([{ body: 'a' }, { body: 'bad' }, { body: 'b' }])
  expect(results).toMatchObject([{ ok: true }, { ok: false, error: { kind: 'permanent' } }, { ok: true }])
  expect(await size()).toBe(2)
})

test('U+FFFE, U+FFFF, NUL and emoji in a payload make the round trip', async () => {
  const { queue } = await newQueue()
  const payload = 'a\uFFFEb\uFFFF\0😀\ud800'
  await producerFor(queue).send({ topic: 't', payload })
  expect(JSON.parse((await take(queue, 1))[0].body).payload).toBe(payload)
})

test.each([
  ['an empty body', { body: '' }, /empty/],
  ['NUL', { body: 'a\0' }, /control characters/],
  ['U+FFFF', { body: '\uFFFF' }, /U\+FFFF/],
  ['a lone surrogate', { body: '\ud800' }, /UTF-8/],
  ['binary', { body: new Uint8Array([255]) }, /UTF-8/],
  ['one byte too many', { body: 'x'.repeat(1_048_570), attributes: { a: 'b' } }, /1048578 bytes.*1048576/],
  ['a long delay', { body: 'a', delayMs: 900_001 }, /900 seconds/],
])('%s is refused before any call', async (_name, message, reason) => {
  const { queue, proxy } = await newQueue()
  expect(queue.refusal(message)).toMatch(reason)
  expect(await queue.send([message])).toMatchObject([{ ok: false, error: { kind: 'permanent' } }])
  expect(proxy.calls()).toEqual([])
})

test("a queue's own size limit is permanent when SQS applies it, and known after a start", async () => {
  const { queue } = await newQueue({ MaximumMessageSize: '1024' })
  const message = { body: 'x'.repeat(1_025) }
  expect(await queue.send([message])).toMatchObject([{ ok: false, error: { kind: 'permanent' } }])
  await startAdapter(queue)
  expect(queue.refusal(message)).toMatch(/limit is 1024/)
})

test('a delay is rounded up to whole seconds, and left out when there is none', async () => {
  const { queue, entries } = await newQueue()
  await queue.send([{ body: 'a', delayMs: 1_001 }, { body: 'b' }])
  expect(entries('SendMessageBatch').map(({ DelaySeconds }) => DelaySeconds)).toEqual([2, undefined])
})

test('attributes that SQS has no room or no form for still arrive', async () => {
  const { queue, entries } = await newQueue()
  const attributes = {
    ...textAttributes(11),
    blob: { DataType: 'Binary', BinaryValue: 'AP8=' },
    'not a name': { nested: ['\uFFFF'] },
    empty: '',
    settleq: 'theirs',
  }
  await queue.send([{ body: 'a', attributes }])
  expect(Object.keys(entries('SendMessageBatch')[0].MessageAttributes)).toHaveLength(10)
  expect((await take(queue, 1))[0].attributes).toEqual(attributes)
})

test('a send to a queue that is missing, or that never answers, keeps its message', async () => {
  const [missing] = await new SqsQueue('missing', aws.sqs).send([{ body: 'a' }])
  expect(missing.error).toMatchObject({
    kind: 'transient',
    message: expect.stringMatching(/"missing".*check its name/),
  })

  const { url, proxy } = await newQueue()
  proxy.on('SendMessageBatch', never)
  const [silent] = await new SqsQueue(url, proxy.sqs, { requestTimeout: 200 }).send([{ body: 'a' }])
  expect(silent.error).toMatchObject({ kind: 'transient', message: expect.stringMatching(/did not answer/) })
})

test('FIFO: the key is the group, the event id de-duplicates, and a replay is never a duplicate', async () => {
  const { queue, entries, size } = await newQueue(FIFO)
  const producer = producerFor(queue)
  await producer.send({ event_id: 'e', topic: 't', key: 'k' })
  await producer.send({ event_id: 'e', topic: 't', key: 'k' })
  const [sent] = entries('SendMessageBatch')
  expect(sent).toMatchObject({ MessageGroupId: 'k', MessageDeduplicationId: 'e' })
  expect(await size()).toBe(1)
  await queue.send([
    { body: sent.MessageBody, key: 'k' },
    { body: sent.MessageBody, key: 'k' },
  ])
  expect(await size()).toBe(3)
  await expect(producer.send({ topic: 't' }, { delay: '1s' })).rejects.toThrow(/cannot delay/)
})

test('FIFO: any key or id becomes one that SQS takes, and a message with no key has none on arrival', async () => {
  const { queue, entries } = await newQueue(FIFO)
  const odd = `Zoë ${'x'.repeat(200)}`
  await producerFor(queue).sendBatch([{ event_id: odd, topic: 't', key: odd }, { topic: 't' }, { topic: 't' }])
  const sent = entries('SendMessageBatch')
  for (const entry of sent) expect(entry.MessageGroupId + entry.MessageDeduplicationId).toMatch(/^[!-~]{2,128}$/)
  expect((await take(queue, 3)).map(({ key }) => key)).toEqual([sent[0].MessageGroupId, undefined, undefined])
})

test("FIFO: after a failure, the group's later batches are not sent ahead of it", async () => {
  const { queue, proxy, entries } = await newQueue(FIFO)
  proxy.on(
    'SendMessageBatch',
    failEntries(({ MessageDeduplicationId }) => MessageDeduplicationId === 'e9'),
  )
  const batch = [...events(12, { key: 'k' }), { event_id: 'other', topic: 't', key: 'other' }]
  const error = await producerFor(queue)
    .sendBatch(batch)
    .catch((thrown) => thrown)
  expect(error.failed.map(({ event_id }) => event_id)).toEqual(['e9', 'e10', 'e11'])
  expect(idsOf(entries('SendMessageBatch')).slice(9)).toEqual(['e9', 'other'])
})
