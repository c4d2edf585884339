import * as fc from 'fast-check'
import { ConsumerError, json } from 'settleq'
import { describe, expect, test } from 'vitest'
import { MemoryQueue } from '../../src/memory/queue.ts'
import { never, queueWith } from '../support/consumers.ts'

const events = (count, make = () => ({})) =>
  Array.from({ length: count }, (_, n) => ({ topic: 't', event_id: `e${n}`, payload: n, ...make(n) }))
const count = (queue, outcome) => queue.runs.filter((run) => run.outcome === outcome).length

describe('order by key', () => {
  test('holds through retries, snoozes and dead letters', async () => {
    const scripts = fc.array(
      fc.record({ key: fc.constantFrom('a', 'b', 'c'), fails: fc.nat(5), snoozes: fc.boolean() }),
    )
    const property = fc.asyncProperty(scripts, async (script) => {
      const started = { a: [], b: [], c: [] }
      const queue = queueWith(async ({ key, payload: n }, ctx) => {
        started[key].push(n)
        if (script[n].snoozes && !started[key].slice(0, -1).includes(n)) ctx.snooze('3s')
        if (ctx.attempt <= script[n].fails) throw new Error('again')
      })
      await queue.sendBatch(events(script.length, (n) => ({ key: script[n].key })))
      await queue.settle()
      for (const order of Object.values(started)) expect(order).toEqual(order.toSorted((a, b) => a - b))
      expect(count(queue, 'ack') + queue.deadLetters.length).toBe(script.length)
    })
    await fc.assert(property, { seed: 3, numRuns: 25 })
  })

  test("takes the key from a payload codec's option", async () => {
    const handle = ({ payload }, { attempt }) => payload === 0 && attempt === 1 && ConsumerError.transient('again')
    const queue = queueWith(handle, { queues: [{ name: 'q', codec: json({ key: () => 'k', eventId: String }) }] })
    await queue.sendBatch(events(2))
    await queue.settle()
    expect(queue.runs.map(({ event_id }) => event_id)).toEqual(['0', '0', '1'])
  })

  test('holds for raw bodies too', async () => {
    const queue = queueWith(
      ({ event_id }, { attempt }) => event_id === 'e0' && attempt === 1 && ConsumerError.transient('again'),
    )
    for (const event of events(2, () => ({ key: 'k' }))) queue.push(JSON.stringify(event))
    await queue.settle()
    expect(queue.runs.map(({ event_id }) => event_id)).toEqual(['e0', 'e0', 'e1'])
  })

  test('a stuck key with 90,000 waiting holds up no other', async () => {
    const queue = queueWith(({ key }) => key === 'hot' && never())
    await queue.sendBatch(events(90_000, () => ({ key: 'hot' })))
    await queue.sendBatch(events(100, (n) => ({ key: `cold${n}` })))
    await queue.advance(0)
    expect(count(queue, 'ack')).toBe(100)
  })

  test('a timed-out handler holds its key until it ends, or for 30 s', async () => {
    const slow = Promise.withResolvers()
    const handle = ({ payload }) => [slow.promise, never()][payload]
    const queue = queueWith(handle, { retry: { maxAttempts: 1 }, consumer: { timeout: '1s' } })
    await queue.sendBatch(events(3, () => ({ key: 'k' })))
    await queue.advance('10s')
    slow.resolve()
    await queue.advance('1m')
    expect(queue.runs.map(({ at }) => at)).toEqual([0, 10_000, 41_000])
  })
})

describe('breaker', () => {
  test('a 60-second outage with 10,000 queued ends with all handled and no dead letters', async () => {
    let down = true
    const handle = async () => down && ConsumerError.transient('refused')
    const queue = queueWith(handle, { breaker: true, retry: { delay: '1s', factor: 1 } })
    await queue.sendBatch(events(10_000))
    await queue.advance('60s')
    expect(queue.runs.length).toBeLessThan(70)
    down = false
    await queue.settle()
    expect([count(queue, 'ack'), queue.deadLetters.length]).toEqual([10_000, 0])
    expect(queue.logs.map(({ msg }) => msg).filter((msg) => msg !== 'retry')).toEqual([
      'breaker opened',
      'breaker closed',
    ])
  })

  test('without it the same outage dead-letters the backlog', async () => {
    const queue = queueWith(async () => ConsumerError.transient('refused'), { retry: { delay: '1s', factor: 1 } })
    await queue.sendBatch(events(100))
    await queue.advance('60s')
    expect(queue.deadLetters).toHaveLength(100)
  })

  test('an outage makes no dead letter even of a message on its last attempt', async () => {
    let down = true
    const queue = queueWith(async () => down && ConsumerError.transient('refused'), {
      breaker: true,
      retry: { maxAttempts: 2 },
    })
    await queue.sendBatch(events(50))
    await queue.advance('1h')
    down = false
    await queue.settle()
    expect([count(queue, 'ack'), queue.deadLetters.length]).toEqual([50, 0])
  })

  test('a run of bad messages delays the good ones behind it by minutes at most, and ends as dead letters', async () => {
    const queue = queueWith(async ({ payload }) => payload < 200 && ConsumerError.transient('bug'), { breaker: true })
    await queue.sendBatch(events(210))
    await queue.advance('3m')
    expect(count(queue, 'ack')).toBe(10)
    for (let minute = 0; minute < 20; minute++) {
      await queue.send({ topic: 't', payload: 200 })
      await queue.advance('1m')
    }
    expect(count(queue, 'ack')).toBe(30)
    expect(queue.deadLetters).toHaveLength(200)
  })

  test('bad messages are no outage: permanent failures and one lasting failure still end as dead letters', async () => {
    const handle = ({ payload }) => ConsumerError[payload === 0 ? 'transient' : 'permanent']('bad')
    const queue = queueWith(handle, { breaker: true })
    await queue.sendBatch(events(20))
    await queue.settle()
    expect(queue.deadLetters).toHaveLength(20)
  })
})

test('rateLimit bounds the starts in any span, across the queues that share it', async () => {
  const queue = queueWith(() => {}, { rateLimit: { limit: 10, per: '1s' }, queues: [{ name: 'a' }, { name: 'b' }] })
  for (const name of ['a', 'b']) await queue.sendBatch(events(50), { queue: name })
  await queue.settle()
  const starts = queue.runs.map(({ at }) => at)
  expect(starts).toEqual(Array.from({ length: 100 }, (_, n) => Math.floor(n / 10) * 1000))
})

test('one slow message holds one slot, and no more than concurrency run at once', async () => {
  let [running, most] = [0, 0]
  const handle = async ({ payload }) => {
    most = Math.max(most, ++running)
    await (payload === 0 ? never() : undefined)
    running--
  }
  const queue = queueWith(handle, { concurrency: 10 })
  await queue.sendBatch(events(201))
  await queue.advance('30s')
  expect([count(queue, 'ack'), most]).toEqual([200, 10])
})

test.each([[{ capacity: 2 }], [{ maxBytes: 10 }]])('a memory queue says when it is full: %j', async (bound) => {
  const queue = new MemoryQueue('small', bound)
  const results = await queue.send(Array(3).fill({ body: 'four' }))
  expect(results).toMatchObject([{ ok: true }, { ok: true }, { ok: false, error: { code: 'E1004' } }])
  expect(() => queue.push('more')).toThrow('is full')
})
