import { createHash } from 'node:crypto'
import { setImmediate as turn } from 'node:timers/promises'
import { ConsumerError } from 'settleq'
import { SqsQueue } from 'settleq/aws'
import { expect, test } from 'vitest'
import { FIFO, newQueue, serve } from './support.ts'

/** One group as SQS delivers it, which the emulator does not: several at once, and none while any is in flight. */
function serveWholeGroup(proxy, ids) {
  let group = ids.map((id) => ({ id, receives: 0, visibleAt: 0 }))
  const each =
    (change) =>
    ({ Entries }) => {
      for (const entry of Entries)
        change(
          group.find(({ id }) => id === entry.ReceiptHandle),
          entry,
        )
      return { Successful: Entries.map(({ Id }) => ({ Id })) }
    }
  proxy.on('ReceiveMessage', async ({ MaxNumberOfMessages, VisibilityTimeout }, forward) => {
    if (group.length === 0 || group.some(({ visibleAt }) => visibleAt > Date.now())) return forward()
    const Messages = group.slice(0, MaxNumberOfMessages).map((message) => {
      message.visibleAt = Date.now() + VisibilityTimeout * 1000
      const Body = JSON.stringify({ event_id: message.id, topic: 't' })
      const Attributes = { MessageGroupId: 'group', ApproximateReceiveCount: String(++message.receives) }
      const MD5OfBody = createHash('md5').update(Body).digest('hex')
      return { MessageId: message.id, ReceiptHandle: message.id, Body, MD5OfBody, Attributes }
    })
    return { Messages }
  })
  proxy.on(
    'DeleteMessageBatch',
    each((deleted) => {
      group = group.filter((message) => message !== deleted)
    }),
  )
  proxy.on(
    'ChangeMessageVisibilityBatch',
    each((message, { VisibilityTimeout }) => {
      message.visibleAt = Date.now() + VisibilityTimeout * 1000
    }),
  )
  return () => group.length
}

test("a group's first message fails once: the second, from the same receive, waits and pays no attempt", async () => {
  const { queue, proxy } = await newQueue(FIFO)
  const size = serveWholeGroup(proxy, ['first', 'second'])
  const runs = []
  const handle = async (event, ctx) => {
    runs.push(`${event.key} ${event.event_id} ${ctx.attempt}`)
    await turn()
    if (runs.length === 1) throw new Error('once')
  }
  await serve(queue, handle, { retry: { delay: '1s' } })
  await expect.poll(size).toBe(0)
  expect(runs).toEqual(['group first 1', 'group first 2', 'group second 1'])
})

test('a snooze keeps its place in the group, and uses no attempt', async () => {
  const { queue, proxy } = await newQueue(FIFO)
  const size = serveWholeGroup(proxy, ['first', 'second'])
  const runs = []
  await serve(queue, (event, ctx) => {
    if (runs.push(`${event.event_id} ${ctx.attempt}`) === 1) ctx.snooze('1s')
  })
  await expect.poll(size).toBe(0)
  expect(runs).toEqual(['first 1', 'first 1', 'second 1'])
  expect(proxy.calls('SendMessageBatch')).toEqual([])
})

test('keys keep their order across two consumers and through retries, and a dead letter unblocks its key', async () => {
  const { queue, url, proxy, size } = await newQueue(FIFO)
  const keys = ['a', 'b', 'c', 'Zoë d']
  const done = Object.fromEntries(keys.map((key) => [key, []]))
  const handle = async ({ key, payload }, ctx) => {
    await turn()
    if (payload === 2) throw ConsumerError.permanent('bad')
    if (payload % 3 === 0 && ctx.attempt === 1) throw new Error('once')
    done[key].push(payload)
  }
  const options = { entry: { ordered: true } }
  const { service } = await serve(queue, handle, options)
  await serve(new SqsQueue(url, proxy.sqs, { waitTime: '1s' }), handle, options)
  const numbers = [0, 1, 2, 3, 4, 5, 6, 7]
  await service.sendBatch(numbers.flatMap((payload) => keys.map((key) => ({ topic: 't', key, payload }))))
  await expect.poll(size).toBe(0)
  for (const key of keys) expect(done[key]).toEqual([0, 1, 3, 4, 5, 6, 7])
})

test('groups run side by side', async () => {
  const { queue, size } = await newQueue(FIFO)
  const other = Promise.withResolvers()
  const { service } = await serve(queue, ({ key }) => (key === 'waits' ? other.promise : other.resolve()))
  await service.sendBatch(['waits', 'other'].map((key) => ({ topic: 't', key })))
  await expect.poll(size).toBe(0)
})

test('a standard queue refuses to promise order', async () => {
  const { queue } = await newQueue()
  await expect(serve(queue, () => {}, { entry: { ordered: true } })).rejects.toThrow(/cannot keep order/)
})
