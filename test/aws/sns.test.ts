import { json } from 'settleq'
import { SnsTopic } from 'settleq/aws'
import { MemoryQueue } from 'settleq/native'
import { describe, expect, onTestFinished, test } from 'vitest'
import { snsError, startProxy } from '../support/aws.ts'
import { aws, FIFO, never, newQueue, serve, take, textAttributes } from './support.ts'

const ARN = 'arn:aws:sns:us-east-1:000000000000:done'

async function newTopic(options = {}, fifo = false) {
  const proxy = await startProxy(aws)
  onTestFinished(() => proxy.stop())
  const arn = await aws.createTopic(fifo ? { FifoTopic: 'true' } : {})
  const subscriber = await newQueue(fifo ? FIFO : {})
  await aws.subscribe(arn, subscriber, { RawMessageDelivery: 'true' })
  const field = (name) =>
    proxy
      .calls('PublishBatch')
      .flatMap(({ input }) =>
        Object.entries(input).flatMap(([key, value]) => (key.endsWith(`.${name}`) ? [value] : [])),
      )
  return { topic: new SnsTopic(arn, proxy.sns, options), proxy, subscriber, field }
}

test.each([
  ['done', {}, /ARN of an SNS topic/],
  [`${ARN}.fifo`, {}, /messageGroupId must be .* FIFO/],
  [`${ARN}.fifo`, { messageGroupId: 'g', deduplicationId: 'id' }, /deduplicationId must be a function/],
  [ARN, { deduplicationId: () => 'id' }, /needs a FIFO topic/],
  [ARN, { subject: 'x'.repeat(100) }, /subject/],
  [ARN, { subject: 'two\nlines' }, /subject/],
  [ARN, { messageAttributes: { kind: 'paid' } }, /messageAttributes.kind/],
  [ARN, { messageAttributes: textAttributes(11) }, /at most 10/],
  [ARN, { retryDelay: 'soon' }, /retryDelay/],
])('%s with %j is refused at construction', (arn, options, message) => {
  expect(() => new SnsTopic(arn, aws.sns, options)).toThrow(message)
})

test("the subject and attributes are sent as given, ahead of a message's own, and never more than ten", async () => {
  const kind = { DataType: 'String.Array', StringValue: '["paid"]' }
  const { topic, subscriber, field } = await newTopic({ subject: 'done', messageAttributes: { kind } })
  await topic.send([{ body: 'a', attributes: { ...textAttributes(10), kind: 'overruled' } }])
  expect(field('Subject')).toEqual(['done'])
  expect(field('Name')).toHaveLength(10)
  expect(field('Name')[0]).toBe('kind')
  expect((await take(subscriber.queue, 1))[0].attributes).toEqual({ ...textAttributes(10), kind })
})

test('a message is refused if its own attributes would displace one that a filter may need', () => {
  const topic = new SnsTopic(ARN, aws.sns, { messageAttributes: textAttributes(10) })
  expect(topic.refusal({ body: 'a' })).toBeUndefined()
  expect(topic.refusal({ body: 'a', attributes: { own: 'b' } })).toMatch(/ten places/)
})

test('batches keep within ten entries and 256 KiB, and a larger message fails alone', async () => {
  const { topic, proxy, subscriber } = await newTopic()
  await topic.send(Array(25).fill({ body: 'a' }))
  expect(proxy.calls()).toHaveLength(3)
  const results = await topic.send([100_000, 100_000, 100_000, 300_000, 1].map((size) => ({ body: 'x'.repeat(size) })))
  expect(results.map(({ ok, error }) => ok || error.kind)).toEqual([true, true, true, 'permanent', true])
  expect(await subscriber.size()).toBe(29)
})

test('when entry 3 is rejected the caller learns which, and nothing is published again', async () => {
  const { topic, proxy } = await newTopic({ retryDelay: '7s' })
  const accepted = [4, 2, 1, 0].map((id) => `<member><Id>${id}</Id></member>`).join('')
  const rejected = '<member><Id>3</Id><Code>InternalError</Code><SenderFault>false</SenderFault></member>'
  const result = `<PublishBatchResult><Successful>${accepted}</Successful><Failed>${rejected}</Failed></PublishBatchResult>`
  proxy.on('PublishBatch', () => `<PublishBatchResponse>${result}</PublishBatchResponse>`)
  const results = await topic.send(Array(5).fill({ body: 'a' }))
  expect(results.map(({ ok }) => ok)).toEqual([true, true, true, false, true])
  expect(results[3].error).toMatchObject({ kind: 'transient', retryAfter: 7_000, code: 'InternalError' })
  expect(proxy.calls()).toHaveLength(1)
})

test.each([
  ['throttling', () => snsError('Throttled', 'Rate exceeded', 429), 'transient', 7_000],
  ['KMS throttling', () => snsError('KMSThrottling', 'Rate exceeded'), 'transient', 7_000],
  ['an outage', () => snsError('InternalError', 'Down', 500), 'transient', 7_000],
  ['a cut connection', () => Promise.reject(new Error('cut')), 'transient', 7_000],
  ['no answer', never, 'transient', 7_000],
  ['a message too long', () => snsError('InvalidParameter', 'Invalid parameter: Message too long'), 'permanent'],
  ['a wrong region', () => snsError('InvalidParameter', 'Invalid parameter: TopicArn'), 'transient'],
  ['a missing topic', () => snsError('NotFound', 'Topic does not exist', 404), 'transient'],
  ['denied access', () => snsError('AuthorizationError', 'Not authorized', 403), 'transient'],
])('%s is classed', async (_name, fault, kind, retryAfter) => {
  const { topic, proxy } = await newTopic({ retryDelay: '7s', requestTimeout: fault === never ? 200 : '30s' })
  proxy.on('PublishBatch', fault)
  const [{ error }] = await topic.send([{ body: 'a' }])
  expect(error).toMatchObject({ name: 'ConsumerError', kind, retryAfter, message: expect.stringContaining(topic.name) })
})

describe('a FIFO topic', () => {
  const message = { body: 'a', key: 'k', envelope: { event_id: 'e', topic: 't', key: 'k', payload: 5 } }

  test('de-duplicates on the event id, but never a message with no envelope', async () => {
    const { topic, subscriber, field } = await newTopic({ messageGroupId: 'g' }, true)
    await topic.send([message, message, { body: 'a' }, { body: 'a' }])
    expect(field('MessageGroupId')).toEqual(['g', 'g', 'g', 'g'])
    expect(await subscriber.size()).toBe(3)
  })

  test('takes both ids from functions, and keeps a message for which one fails', async () => {
    const options = { messageGroupId: ({ key }) => key, deduplicationId: ({ payload }) => `n${payload}` }
    const { topic, field } = await newTopic(options, true)
    const results = await topic.send([message, { body: 'a', envelope: { event_id: 'e', topic: 't' } }])
    expect(results).toMatchObject([{ ok: true }, { ok: false, error: { kind: 'transient' } }])
    expect([field('MessageGroupId'), field('MessageDeduplicationId')]).toEqual([['k'], ['n5']])
  })
})

describe('emit', () => {
  test('publishes before the ack, waits retryDelay after throttling, and keeps the id on the retry', async () => {
    const { topic, proxy, subscriber, field } = await newTopic({ retryDelay: 300 })
    proxy.on('PublishBatch', () => proxy.off('PublishBatch') && snsError('Throttled', 'Rate exceeded', 429))
    const consumer = { emit: { to: (deps) => deps.topic, topic: 'done' }, handle: ({ payload }) => payload }
    const { service, logs } = await serve(new MemoryQueue(), consumer, { deps: { topic } })
    await service.sendBatch([{ topic: 't', payload: { n: 1 } }, { topic: 'returns-nothing' }])
    const [{ body }] = await take(subscriber.queue, 1)
    expect(JSON.parse(body)).toMatchObject({ topic: 'done', payload: { n: 1 } })
    expect(field('Message').map((text) => JSON.parse(text).event_id)).toEqual(Array(2).fill(JSON.parse(body).event_id))
    expect(logs).toMatchObject([{ message: 'retry', delay_ms: 300 }])
  })

  test('to a queue with a codec; a result that AWS will never take is a dead letter at once', async () => {
    const { queue } = await newQueue()
    const consumer = { emit: { to: queue, topic: 'done', codec: json() }, handle: ({ payload }) => 'x'.repeat(payload) }
    const { service, letters } = await serve(new MemoryQueue(), consumer)
    await service.sendBatch([3, 2_000_000].map((payload) => ({ topic: 't', payload })))
    expect((await take(queue, 1))[0].body).toBe('"xxx"')
    await expect.poll(letters).toMatchObject([{ reason: 'permanent', attempts: 1 }])
  })
})
