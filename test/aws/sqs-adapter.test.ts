import { SqsQueue } from 'settleq/aws'
import { describe, expect, test } from 'vitest'
import { sqsError } from '../support/aws.ts'
import { aws, failEntries, never, newQueue, receive, startAdapter, take, textAttributes } from './support.ts'

const HOUR = 3_600_000
const snooze = (message, delayMs) => [{ kind: 'release', message, delayMs }]

describe('start', () => {
  test.each([
    [['', aws.sqs], /name or the URL/],
    [['arn:aws:sqs:eu-west-2:1:jobs', aws.sqs], /name or the URL/],
    [[undefined, aws.sqs], /name or the URL/],
    [['jobs', {}], /AWS SDK v3 client/],
    [['jobs', aws.sqs, { waitTime: '21s' }], /at most '20s'/],
    [['jobs', aws.sqs, { waitTime: 20 }], /from 1000ms/],
  ])('bad arguments are refused at construction (%#)', (args, message) => {
    expect(() => new SqsQueue(...args)).toThrow(message)
  })

  test('names a queue that is missing, and finds it once it exists', async () => {
    const queue = new SqsQueue('comes-later', aws.sqs)
    await expect(startAdapter(queue)).rejects.toMatchObject({
      code: 'E1006',
      message: expect.stringMatching(/queue "comes-later".*region/),
    })
    await aws.createQueue({}, 'comes-later')
    await startAdapter(queue)
  })

  test('names a queue to which access is denied', async () => {
    const { queue, proxy, name } = await newQueue()
    proxy.on('GetQueueAttributes', () => sqsError('AccessDenied', 'Not authorized.', 403))
    await expect(startAdapter(queue)).rejects.toThrow(new RegExp(`queue "${name}".*IAM`))
  })

  test.each([
    [3, 1],
    [4, 0],
  ])('a redrive after %i receives gives %i warnings for four attempts', async (maxReceiveCount, count) => {
    const { arn } = await aws.createQueue()
    const { queue } = await newQueue({ RedrivePolicy: JSON.stringify({ deadLetterTargetArn: arn, maxReceiveCount }) })
    const { seen } = await startAdapter(queue, { maxAttempts: 4 })
    expect(seen).toMatchObject(
      Array(count).fill({ type: 'warning', message: expect.stringContaining('maxReceiveCount') }),
    )
  })
})

describe('visibility', () => {
  test('a retry sets it to the backoff, rounded up, and a release to 0, in one call', async () => {
    const { queue, proxy } = await newQueue()
    await queue.send([{ body: 'a' }, { body: 'b' }])
    const [a, b] = await take(queue, 2)
    await queue.settle([{ kind: 'retry', message: a, delayMs: 5_001 }, ...snooze(b, 0)])
    const calls = proxy.calls('ChangeMessageVisibilityBatch')
    expect(calls).toMatchObject([{ input: { Entries: [{ VisibilityTimeout: 6 }, { VisibilityTimeout: 0 }] } }])
  })

  test('a 24 h retry after 5 s of work is clamped to what remains of the 12 h', async () => {
    const { queue, put, entries } = await newQueue()
    const { advance } = await startAdapter(queue)
    await put('a')
    const [message] = await take(queue, 1)
    advance(5_000)
    expect(await queue.settle([{ kind: 'retry', message, delayMs: 24 * HOUR }])).toEqual([])
    const [{ VisibilityTimeout }] = entries('ChangeMessageVisibilityBatch')
    expect(VisibilityTimeout).toBeLessThan(43_195)
    expect(VisibilityTimeout).toBeGreaterThan(43_000)
  })

  test('a message is given up, not extended past 12 h', async () => {
    const { queue, put, entries } = await newQueue()
    const { advance } = await startAdapter(queue)
    await put('a')
    const messages = await take(queue, 1)
    advance(11.9 * HOUR)
    expect(await queue.extend(messages)).toEqual([])
    advance(0.1 * HOUR)
    expect(await queue.extend(messages)).toEqual(messages)
    expect(entries('ChangeMessageVisibilityBatch')).toHaveLength(1)
  })

  test('after a slow answer a lease is renewed first, and a message that has another owner is left out', async () => {
    const { queue, proxy } = await newQueue()
    const { advance } = await startAdapter(queue)
    await queue.send([{ body: 'a' }, { body: 'b' }])
    const before = performance.timeOrigin + performance.now()
    proxy.on('ReceiveMessage', (_input, forward) => advance(31_000) && forward())
    proxy.on(
      'ChangeMessageVisibilityBatch',
      failEntries((_entry, index) => index === 0, 'ReceiptHandleIsInvalid', true),
    )
    const messages = await receive(queue)
    expect(messages).toHaveLength(1)
    expect(messages[0].leasedAt).toBeGreaterThan(before + 31_000)
  })

  test('otherwise a lease counts from the request', async () => {
    const { queue, proxy, put } = await newQueue()
    const { advance } = await startAdapter(queue, { leaseMs: 300_000 })
    await put('a')
    proxy.on('ReceiveMessage', (_input, forward) => advance(150_000) && forward())
    expect((await receive(queue))[0].leasedAt).toBeLessThan(performance.timeOrigin + performance.now())
    expect(proxy.calls('ChangeMessageVisibilityBatch')).toEqual([])
  })

  test('one extension that keeps failing costs only its own message', async () => {
    const { queue, proxy } = await newQueue()
    const { advance } = await startAdapter(queue, { leaseMs: 300_000 })
    await queue.send(Array(12).fill({ body: 'a' }))
    const messages = await take(queue, 12)
    proxy.on(
      'ChangeMessageVisibilityBatch',
      failEntries((_entry, index) => index === 5),
    )
    advance(100_000)
    expect(await queue.extend(messages)).toEqual([])
    advance(100_000)
    expect(await queue.extend(messages)).toEqual([messages[5]])
  })

  test('an extension that fails whole rejects, so that no lease counts as renewed', async () => {
    const { queue, proxy, put } = await newQueue()
    await put('a')
    const messages = await take(queue, 1)
    proxy.on('ChangeMessageVisibilityBatch', () => sqsError('InternalError', 'Down.', 500))
    await expect(queue.extend(messages)).rejects.toMatchObject({ code: 'E1006' })
  })

  test('deletes and extensions do not wait for a socket behind sixty long polls', async () => {
    const { queue, proxy, put } = await newQueue({}, { waitTime: '20s' })
    await startAdapter(queue)
    await put('a')
    const [message] = await take(queue, 1)
    const gate = Promise.withResolvers()
    proxy.on('ReceiveMessage', () => gate.promise)
    const polls = Array.from({ length: 60 }, () => receive(queue))
    await expect.poll(() => proxy.calls('ReceiveMessage').length).toBe(61)
    expect(await queue.extend([message])).toEqual([])
    expect(await queue.settle([{ kind: 'ack', message }])).toEqual([])
    gate.resolve({})
    await Promise.all(polls)
    expect(proxy.sqs.config.requestHandler.httpHandlerConfigs().httpAgent.maxSockets).toBe(50)
  })
})

describe('a snooze on a standard queue', () => {
  test('keeps the id, the attempts used, and all ten attributes', async () => {
    const { queue, put, size } = await newQueue()
    await put('a', { MessageAttributes: textAttributes(10) })
    await queue.settle([{ kind: 'retry', message: (await take(queue, 1))[0], delayMs: 0 }])
    const [second] = await take(queue, 1)
    await queue.settle(snooze(second, 1))
    const [copy] = await take(queue, 1)
    expect(copy).toEqual({ id: second.id, body: 'a', attempt: 2, attributes: textAttributes(10) })
    await queue.settle([{ kind: 'retry', message: copy, delayMs: 0 }])
    expect((await take(queue, 1))[0].attempt).toBe(3)
    expect(await size()).toBe(1)
  })

  test('beyond 15 minutes goes round until it is due', async () => {
    const { queue, proxy, put, entries } = await newQueue()
    const { advance } = await startAdapter(queue)
    // Stands in for the wait.
    proxy.on('SendMessageBatch', (input, forward) =>
      forward({ ...input, Entries: input.Entries.map((entry) => ({ ...entry, DelaySeconds: 0 })) }),
    )
    await put('a')
    const [message] = await take(queue, 1)
    await queue.settle(snooze(message, 2_000_000))
    for (const _hop of [1, 2]) {
      advance(900_000)
      expect(await receive(queue)).toEqual([])
    }
    const delays = entries('SendMessageBatch').map(({ DelaySeconds }) => DelaySeconds)
    expect(delays).toEqual([900, 900, expect.closeTo(200, -2)])
    advance(200_001)
    expect(await receive(queue)).toEqual([message])
  })

  test('deletes nothing before the copy is stored, and sends that once', async () => {
    const { queue, proxy, put, entries, size } = await newQueue()
    await put('a')
    const settlements = snooze((await take(queue, 1))[0], 60_000)
    for (const action of ['SendMessageBatch', 'DeleteMessageBatch']) {
      expect(entries('DeleteMessageBatch')).toEqual([])
      proxy.on(
        action,
        failEntries(() => true),
      )
      expect(await queue.settle(settlements)).toMatchObject([{ lost: false }])
      proxy.off(action)
    }
    expect(await queue.settle(settlements)).toEqual([])
    expect(await size()).toBe(1)
  })

  test('hides a message that is too large to copy, and still uses no attempt', async () => {
    const { queue, put, entries } = await newQueue({ MaximumMessageSize: '1024' })
    await put('x'.repeat(1_024))
    expect(await queue.settle(snooze((await take(queue, 1))[0], 1_000))).toEqual([])
    expect(entries('ChangeMessageVisibilityBatch')).toMatchObject([{ VisibilityTimeout: 1 }])
    expect((await take(queue, 1))[0].attempt).toBe(1)
  })

  test('works on a message whose note is nested 50,000 deep', async () => {
    const { queue, put } = await newQueue()
    const StringValue = `{"v":1,"attributes":{"deep":${'['.repeat(50_000)}${']'.repeat(50_000)}}}`
    await put('a', { MessageAttributes: { settleq: { DataType: 'String', StringValue } } })
    expect(await queue.settle(snooze((await take(queue, 1))[0], 60_000))).toEqual([])
  })

  test('makes no copy once the lease has run out', async () => {
    const { queue, put, entries } = await newQueue()
    const { advance } = await startAdapter(queue)
    await put('a')
    const [message] = await take(queue, 1)
    advance(31_000)
    expect(await queue.settle(snooze(message, 1_000))).toEqual([{ message, lost: true }])
    expect(entries('SendMessageBatch')).toEqual([])
  })

  test.each(['not JSON', '{"v":2,"attempts":9}', '{"v":1,"attempts":-1}'])('%s is no note of ours', async (text) => {
    const { queue, put } = await newQueue()
    const attributes = { settleq: { DataType: 'String', StringValue: text } }
    const { MessageId } = await put('a', { MessageAttributes: attributes })
    expect(await take(queue, 1)).toEqual([{ id: MessageId, body: 'a', attempt: 1, attributes }])
  })
})

test('a failed call is emitted as an error, and neither a missing nor a throwing listener matters', async () => {
  const { url, proxy } = await newQueue()
  const queue = new SqsQueue(url, proxy.sqs, { waitTime: '1s', requestTimeout: 100 })
  proxy.on('ReceiveMessage', never)
  await expect(receive(queue)).rejects.toThrow(/did not answer within 1100 ms/)

  const errors = []
  queue.on('error', (error) => {
    errors.push(error)
    throw new Error('from the listener')
  })
  await expect(receive(queue)).rejects.toThrow(/ReceiveMessage failed/)
  expect(errors).toMatchObject([{ code: 'E1006', cause: { code: 'E2003' } }])
})
