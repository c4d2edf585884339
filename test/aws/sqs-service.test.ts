import { setTimeout as delay } from 'node:timers/promises'
import { PublishCommand } from '@aws-sdk/client-sns'
import * as fc from 'fast-check'
import postgres from 'postgres'
import { ConsumerError, envelope, json, onestep } from 'settleq'
import { Consumer, createService, MemoryQueue } from 'settleq/native'
import { transactional } from 'settleq/postgres'
import { describe, expect, onTestFinished, test } from 'vitest'
import { sqsError } from '../support/aws.ts'
import { spawnNode } from '../support/child.ts'
import { createDatabase } from '../support/database.ts'
import { aws, failEntries, never, newQueue, serve, take } from './support.ts'

const body = (event_id, more = {}) => JSON.stringify({ event_id, topic: 't', payload: null, ...more })
const bodies = (count) => Array.from({ length: count }, (_, index) => ({ body: body(`e${index}`) }))

async function firstDelivery(queue, codec) {
  const delivered = Promise.withResolvers()
  await serve(queue, (event, ctx) => delivered.resolve({ event, message: ctx.message }), { entry: { codec } })
  return delivered.promise
}

test('a queue must name its codec', async () => {
  const { queue } = await newQueue()
  expect(() => createService({ queues: [{ adapter: queue }] })).toThrow(/needs a codec/)
})

describe('bodies of other producers', () => {
  test("onestep's keeps its meta and attempts, and meta.sqs comes from this delivery alone", async () => {
    const { queue, put, name } = await newQueue()
    const meta = { trace: 'a', sqs: { message_id: 'forged', attributes: { forged: '1' }, kept: true } }
    const { MessageId } = await put(JSON.stringify({ body: { id: 7 }, meta, attempts: 2 }), {
      MessageAttributes: { tenant: { DataType: 'String', StringValue: 'acme' } },
    })
    const { event, message } = await firstDelivery(queue, onestep())
    const attributes = expect.objectContaining({ ApproximateReceiveCount: '1', SentTimestamp: expect.any(String) })
    expect(event).toEqual({
      event_id: MessageId,
      topic: name,
      payload: { id: 7 },
      attempts: 2,
      meta: { trace: 'a', sqs: { kept: true, message_id: MessageId, attributes } },
    })
    expect(event.meta.sqs.attributes.forged).toBeUndefined()
    expect(Object.keys(message)).toEqual(['id', 'body', 'attempt', 'attributes'])
    expect(message.attributes).toEqual({ tenant: { DataType: 'String', StringValue: 'acme' } })

    event.meta.sqs.attributes.ApproximateReceiveCount = 'changed'
    expect(queue.annotate(event, message).meta.sqs.attributes.ApproximateReceiveCount).toBe('1')
  })

  test('meta.sqs is empty when the response has neither an id nor attributes', async () => {
    const { queue, put, proxy } = await newQueue()
    proxy.on('ReceiveMessage', async (_input, forward) => ({
      Messages: (await forward()).Messages?.map(({ MessageId, Attributes, ...rest }) => rest),
    }))
    await put(body('e', { meta: { sqs: { message_id: 'forged', attributes: {} } } }))
    expect((await firstDelivery(queue, envelope())).event.meta).toEqual({ sqs: {} })
  })

  test('an S3 notification is a payload for the json codec', async () => {
    const { queue, put } = await newQueue()
    const object = { key: 'a.png', sequencer: '0A1B' }
    const payload = { Records: [{ eventSource: 'aws:s3', eventName: 'ObjectCreated:Put', s3: { object } }] }
    await put(JSON.stringify(payload))
    const codec = json({ topic: (p) => p.Records[0].eventName, eventId: (p) => p.Records[0].s3.object.sequencer })
    expect((await firstDelivery(queue, codec)).event).toMatchObject({
      topic: 'ObjectCreated:Put',
      event_id: '0A1B',
      payload,
    })
  })

  test.each(['true', 'false'])('an SNS message is the same with RawMessageDelivery %s', async (raw) => {
    const target = await newQueue()
    const TopicArn = await aws.createTopic()
    await aws.subscribe(TopicArn, target, { RawMessageDelivery: raw })
    const text = { kind: { DataType: 'String', StringValue: 'paid' }, n: { DataType: 'Number', StringValue: '5' } }
    const MessageAttributes = { ...text, blob: { DataType: 'Binary', BinaryValue: new Uint8Array([0, 255]) } }
    await aws.sns.send(new PublishCommand({ TopicArn, Message: body('e'), Subject: 's', MessageAttributes }))
    const { event, message } = await firstDelivery(target.queue, envelope())
    expect(event.event_id).toBe('e')
    expect(message.body).toBe(body('e'))
    expect(message.attributes).toEqual({ ...text, blob: { DataType: 'Binary', BinaryValue: 'AP8=' } })
  })

  test('a payload that only names a topic is not taken for a wrapper', async () => {
    const { queue, put } = await newQueue()
    const payload = { TopicArn: 'arn:aws:sns:eu-west-2:1:t', Message: 'inner' }
    await put(JSON.stringify(payload))
    expect((await firstDelivery(queue, json())).event.payload).toEqual(payload)
  })
})

describe('faults', () => {
  test('2 of 10 deletes fail inside an HTTP 200: those two are reported and tried again', async () => {
    const { queue, proxy, entries, size } = await newQueue()
    await queue.send(bodies(10))
    let toFail = 2
    proxy.on(
      'DeleteMessageBatch',
      failEntries(() => toFail-- > 0),
    )
    const runs = []
    const { logs } = await serve(queue, (event) => void runs.push(event.event_id))
    await expect.poll(size).toBe(0)
    expect(runs).toHaveLength(10)
    expect(entries('DeleteMessageBatch')).toHaveLength(12)
    expect(logs[0].message).toBe('settle failed')
  })

  test('polling backs off while it fails, and recovers', async () => {
    const { queue, proxy, put, size } = await newQueue()
    proxy.on('ReceiveMessage', () => sqsError('InternalError', 'Down.', 500))
    const errors = []
    queue.on('error', (error) => errors.push(error))
    await serve(queue, () => {}, { concurrency: 10 })
    await expect.poll(() => errors.length).toBeGreaterThanOrEqual(5)
    proxy.off('ReceiveMessage')
    const times = proxy.calls('ReceiveMessage').map(({ at }) => at)
    expect(times[4] - times[3]).toBeGreaterThan(750)
    await put(body('e'))
    await expect.poll(size).toBe(0)
  })

  test('a poll that is never answered times out, is reported, and work goes on', async () => {
    const { queue, proxy, put, size } = await newQueue({}, { requestTimeout: '2s' })
    proxy.on('ReceiveMessage', () => proxy.off('ReceiveMessage') && never())
    await put(body('e'))
    const { logs } = await serve(queue, () => {}, { concurrency: 1 })
    await expect.poll(size).toBe(0)
    expect(logs[0]).toMatchObject({ message: 'receive failed', error: { cause: { code: 'E2003' } } })
  })

  test('with one call in five failing, before or after it takes effect, every message is handled or recorded once', async () => {
    const { queue, proxy, size } = await newQueue()
    await queue.send(bodies(200))
    const dice = await fc.sample(fc.nat(9), { seed: 4, numRuns: 1_000, unbiased: true })
    let faults = 0
    for (const action of ['ReceiveMessage', 'DeleteMessageBatch', 'ChangeMessageVisibilityBatch', 'SendMessageBatch']) {
      proxy.on(action, async (_input, forward) => {
        const roll = dice.pop() ?? 9
        const answer = roll > 0 && (await forward())
        return roll > 1 ? answer : ++faults && sqsError('InternalError', 'Down.', 500)
      })
    }
    const runs = new Set()
    const handled = new Set()
    const handle = ({ event_id }, ctx) => {
      const first = !runs.has(event_id)
      runs.add(event_id)
      if (event_id.endsWith('0')) throw ConsumerError.permanent('bad')
      if (first && event_id.endsWith('1')) ctx.snooze('1s')
      if (first && event_id.endsWith('2')) throw new Error('once')
      handled.add(event_id)
    }
    const { letters } = await serve(queue, handle, { lease: '3s', retry: { delay: 0, maxAttempts: 20 } })
    await expect.poll(size).toBe(0)
    expect(faults).toBeGreaterThan(5)
    expect(handled.size).toBe(180)
    expect(await letters()).toHaveLength(20)
  })

  test('a long poll returns just after SIGTERM: no handler starts, and the message is visible at once', async () => {
    const { queue, proxy, url, put, entries } = await newQueue()
    const gate = Promise.withResolvers()
    proxy.on('ReceiveMessage', (_input, forward) => gate.promise.then(() => forward()))
    const child = spawnNode(new URL('fixtures/service.ts', import.meta.url), { env: { ...proxy.env, QUEUE_URL: url } })
    onTestFinished(() => child.kill())
    await expect.poll(() => proxy.calls('ReceiveMessage').length).toBe(1)
    child.process.kill('SIGTERM')
    await child.printed(/signalled/)
    await put(body('late'))
    gate.resolve()
    expect(await child.exited).toEqual({ code: 0, signal: null })
    expect(child.stdout).toBe('signalled\nended by signal\n')
    expect(entries('ChangeMessageVisibilityBatch')).toMatchObject([{ VisibilityTimeout: 0 }])
    expect(await queue.depth()).toEqual({ ready: 1, delayed: 0, inFlight: 0 })
  })
})

test('it receives in parallel for the free slots, and for no more', async () => {
  const { queue, proxy } = await newQueue()
  await queue.send(bodies(40))
  const gate = Promise.withResolvers()
  let running = 0
  await serve(queue, () => ++running && gate.promise, { concurrency: 25 })
  await expect.poll(() => running).toBe(25)
  const asked = proxy.calls('ReceiveMessage').map(({ input }) => input.MaxNumberOfMessages)
  gate.resolve()
  expect(asked.sort()).toEqual([10, 10, 5])
})

test('a handler that outlasts its lease runs once among two consumers', async () => {
  const { queue, put, size } = await newQueue()
  let runs = 0
  const handle = () => ++runs && delay(4_500)
  await Promise.all([serve(queue, handle, { lease: '3s' }), serve(queue, handle, { lease: '3s' })])
  await put(body('slow'))
  await expect.poll(size).toBe(0)
  expect(runs).toBe(1)
})

test('snoozes use no attempt and keep the event id, while failures count', async () => {
  const { queue, put } = await newQueue()
  const { MessageId } = await put('{}')
  const runs = []
  const handle = (event, ctx) => {
    runs.push([event.event_id, ctx.attempt])
    if (runs.length === 2) ctx.snooze('1s')
    throw new Error('down')
  }
  const { letters } = await serve(queue, handle, { entry: { codec: json() } })
  await expect
    .poll(letters)
    .toMatchObject([{ message_id: MessageId, attempts: 4, reason: 'exhausted', attributes: null }])
  expect(runs).toEqual([1, 2, 2, 3, 4].map((attempt) => [MessageId, attempt]))
})

test('transactional: duplicates and a failure halfway leave each effect once', async () => {
  const database = await createDatabase()
  const sql = postgres(database, { max: 1 })
  onTestFinished(() => sql.end())
  await sql`create table effects (event_id text)`
  const { queue, size } = await newQueue()
  await queue.send([...bodies(10), ...bodies(10)])
  const handle = transactional(async (event, ctx) => {
    await ctx.sql`insert into effects values (${event.event_id})`
    if (ctx.attempt === 1 && event.event_id === 'e3') throw ConsumerError.transient('halfway')
  })
  await serve(queue, { handle }, { database })
  await expect.poll(size).toBe(0)
  const rows = await sql`select event_id from effects order by 1`
  expect(rows.map(({ event_id }) => event_id)).toEqual(bodies(10).map((_, index) => `e${index}`))
})

test('pipeTo moves a queue into SQS, and the pull API takes it out', async () => {
  const { queue, size } = await newQueue()
  const source = new MemoryQueue()
  for (const { body } of bodies(15)) source.push(body)
  source.end()
  await new Consumer(source).pipeTo(queue, { shutdown: false })

  const consumer = new Consumer(queue, { codec: envelope() })
  await consumer.start()
  const first = await consumer.fetch()
  expect(first.envelope.meta.sqs.message_id).toBe(first.id)
  await consumer.delete(first)
  await consumer.stop()
  expect(await size()).toBe(14)
  expect((await take(queue, 14)).map(({ id }) => id)).not.toContain(first.id)
})
