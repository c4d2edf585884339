import { EventEmitter } from 'node:events'
import { setImmediate as turn } from 'node:timers/promises'
import { envelope } from 'settleq'
import { Consumer, MemoryQueue } from 'settleq/native'
import { expect, onTestFinished, test, vi } from 'vitest'
import { EMPTY, events, ListAdapter, postgresWith, silent } from './support.ts'

async function started(adapter, bodies = [], options = {}) {
  for (const body of bodies) adapter.push(body)
  const consumer = new Consumer(adapter, { logger: silent, ...options })
  await consumer.start()
  return consumer
}

const isPending = async (promise) => (await Promise.race([promise, turn('pending')])) === 'pending'
const sources = [
  ['memory', () => new MemoryQueue()],
  ['basic', () => new ListAdapter()],
]

test.each(sources)(
  '%s: a fetch waits, a released message comes back, and a deleted one is settled',
  async (_, create) => {
    const adapter = create()
    const consumer = await started(adapter)
    const fetching = consumer.fetch()
    expect(await isPending(fetching)).toBe(true)
    const body = new Map([['any', 1n]])
    adapter.push(body)
    const first = await fetching
    expect(first.body).toBe(body)
    await consumer.release(first)
    const second = await consumer.fetch()
    expect([first.attempt, second.attempt, second.id]).toEqual([1, 2, first.id])

    const stranger = await started(create())
    for (const [owner, message] of [
      [consumer, first],
      [consumer, { ...second }],
      [consumer, undefined],
      [stranger, second],
    ]) {
      await expect(owner.delete(message)).rejects.toMatchObject({ code: 'E3004' })
      await expect(owner.release(message)).rejects.toMatchObject({ code: 'E3004' })
    }
    const twice = await Promise.allSettled([consumer.delete(second), consumer.delete(second)])
    expect(twice.map(({ status }) => status)).toEqual(['fulfilled', 'rejected'])
    await Promise.all([consumer.stop(), stranger.stop()])
  },
)

test.each(sources)('%s: stop rejects fetches, waits for what is borrowed, and can be repeated', async (_, create) => {
  const consumer = await started(create(), ['a'])
  const message = await consumer.fetch()
  const waiting = consumer.fetch()
  const stops = Promise.all([consumer.stop(), consumer.stop()])
  await expect(waiting).rejects.toMatchObject({ code: 'E3003' })
  await expect(consumer.fetch()).rejects.toMatchObject({ code: 'E3003' })
  expect(await isPending(stops)).toBe(true)
  await consumer.release(message)
  await stops

  await consumer.start()
  const again = await consumer.fetch()
  expect(again).toMatchObject({ body: 'a', attempt: 1 })
  await consumer.delete(again)
  await consumer.stop()
})

test.each([[null], [envelope()], [{ leaseMs: 100 }]])('the options %o are refused, not taken for none', (options) => {
  expect(() => new Consumer(new MemoryQueue(), options)).toThrow(/^The second argument of Consumer/)
})

test('fetch before start, and during a start that a stop overtakes, is refused', async () => {
  const consumer = new Consumer(new MemoryQueue())
  await expect(consumer.fetch()).rejects.toThrow('has not started')
  const [starting, fetching] = [consumer.start(), consumer.fetch()]
  await Promise.all([consumer.stop(), starting, expect(fetching).rejects.toThrow('has stopped')])
})

test('each call rejects when the adapter fails, and works when it has recovered', async () => {
  const adapter = Object.assign(new ListAdapter(), { start() {} })
  adapter.push('a')
  const consumer = new Consumer(adapter, { logger: silent })
  const cause = new Error('broker down')
  const failOnce = async (method, ...args) => {
    vi.spyOn(adapter, method).mockRejectedValueOnce(cause)
    await expect(consumer[method](...args)).rejects.toMatchObject({ code: 'E3005', cause })
    return consumer[method](...args)
  }
  await failOnce('start')
  await failOnce('release', await failOnce('fetch'))
  await failOnce('delete', await consumer.fetch())
  await consumer.stop()
  expect(adapter).toMatchObject({ waiting: [], deleted: ['a'] })
})

test('a message left after a failed delete is released after a lease, so that stop ends', async () => {
  const adapter = new ListAdapter()
  const consumer = await started(adapter, ['a'], { lease: '100ms' })
  vi.spyOn(adapter, 'delete').mockRejectedValue(new Error('down'))
  await expect(consumer.delete(await consumer.fetch())).rejects.toThrow('down')
  await consumer.stop()
  expect(adapter.waiting).toHaveLength(1)
})

test('a delete that is never answered rejects after a minute, and can be tried again', async () => {
  const adapter = new ListAdapter()
  const consumer = await started(adapter, ['a'], { lease: '1h' })
  const message = await consumer.fetch()
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] })
  onTestFinished(() => vi.useRealTimers())
  const remove = vi.spyOn(adapter, 'delete').mockReturnValueOnce(new Promise(() => {}))
  const refused = expect(consumer.delete(message)).rejects.toMatchObject({ code: 'E2003' })
  while (remove.mock.calls.length === 0) await turn()
  await vi.advanceTimersByTimeAsync(60_000)
  await refused
  vi.useRealTimers()
  await Promise.all([consumer.delete(message), consumer.stop()])
  expect(adapter.deleted).toEqual(['a'])
})

test("an adapter's error events are its own", async () => {
  const adapter = Object.assign(new EventEmitter(), { fetch: async () => {}, delete() {}, release() {} })
  const onError = vi.fn()
  const consumer = await started(adapter, [], { onError })
  adapter.emit('error', new Error('unheard'))
  await consumer.stop()
  adapter.emit('error', new Error('late'))
  expect(onError).not.toHaveBeenCalled()
})

test('with a codec a message has its envelope, or the reason why not', async () => {
  const consumer = await started(new MemoryQueue(), [JSON.stringify(events(1)[0]), '{'], { codec: envelope() })
  const [good, bad] = [await consumer.fetch(), await consumer.fetch()]
  expect(good.envelope).toEqual(events(1)[0])
  expect(bad).toMatchObject({ body: '{', envelope: undefined, error: { code: 'E2001' } })
  await Promise.all([consumer.delete(good), consumer.delete(bad), consumer.stop()])
})

test('for await starts the consumer, can be left and entered again, and ends with its source', async () => {
  const queue = new MemoryQueue()
  for (const body of [1, 2, 3]) queue.push(body)
  queue.end()
  const consumer = new Consumer(queue)
  const seen = []
  for (const leaveAt of [1, undefined]) {
    for await (const message of consumer) {
      seen.push(message.body)
      await consumer.delete(message)
      if (message.body === leaveAt) break
    }
  }
  expect(seen).toEqual([1, 2, 3])
})

function finiteConsumer(count) {
  const queue = Object.assign(new MemoryQueue(), { stop: vi.fn() })
  for (let n = 0; n < count; n++) queue.push(n)
  queue.end()
  return { queue, consumer: new Consumer(queue) }
}

test('a loop that is left does not end the others, and the last stops the consumer', async () => {
  const { queue, consumer } = finiteConsumer(20)
  const loop = async (leaves) => {
    for await (const message of consumer) {
      await consumer.delete(message)
      if (leaves) break
    }
  }
  await Promise.all([loop(true), loop(false)])
  expect(await queue.depth()).toMatchObject({ ready: 0, inFlight: 0 })
  await expect.poll(() => queue.stop).toHaveBeenCalledOnce()
})

test('a loop can be entered again while a message of the last is still borrowed', async () => {
  const { queue, consumer } = finiteConsumer(2)
  const borrowed = []
  while (borrowed.length < 2) {
    for await (const message of consumer) if (borrowed.push(message)) break
  }
  for (const message of borrowed) await consumer.delete(message)
  await expect.poll(() => queue.stop).toHaveBeenCalledOnce()
})

test('a loop does not undo a stop', async () => {
  const { queue, consumer } = finiteConsumer(3)
  for (let round = 0; round < 2; round++) {
    for await (const message of consumer) await Promise.all([consumer.stop(), consumer.delete(message)])
  }
  expect(await queue.depth()).toMatchObject({ ready: 2 })
})

test('on Postgres it reads in batches, and keeps keys in order through releases and parallel loops', async () => {
  const { observer } = await postgresWith(events(1500, (n) => (n % 5 === 0 ? { key: `k${n % 7}` } : {})))
  const adapter = observer.database.queue('events')
  const receive = vi.spyOn(adapter, 'receive')
  const consumer = await started(adapter, [], { codec: envelope() })
  const done = []
  const loop = async () => {
    for await (const message of consumer) {
      const { key, payload } = message.envelope
      if (payload.n % 100 === 0 && message.attempt === 1) await consumer.release(message)
      else {
        done.push({ key, n: payload.n })
        await consumer.delete(message)
      }
      if (done.length === 1500) void consumer.stop()
    }
  }
  await Promise.all(Array.from({ length: 32 }, loop))
  await consumer.stop()
  expect(new Set(done.map(({ n }) => n)).size).toBe(1500)
  for (const [key, group] of Map.groupBy(done, ({ key }) => key)) {
    if (key) expect(group).toEqual(group.toSorted((a, b) => a.n - b.n))
  }
  expect(receive.mock.calls.length).toBeLessThan(750)
  expect(await observer.stats()).toMatchObject(EMPTY)
})

test('what was read ahead goes back when the loop stalls', async () => {
  const { observer } = await postgresWith(events(500))
  const consumer = await started(observer.database.queue('events'))
  const borrowed = []
  while (borrowed.length < 50) borrowed.push(await consumer.fetch())
  await expect.poll(() => observer.stats()).toMatchObject({ ready: 450, inFlight: 50 })
  await Promise.all([...borrowed.map((message) => consumer.delete(message)), consumer.stop()])
})
