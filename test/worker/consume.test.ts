import { setImmediate as turn } from 'node:timers/promises'
import { ConsumerError, json } from 'settleq'
import { afterEach, describe, expect, test, vi } from 'vitest'
import { event, fakeBinding, setUp } from './stand-ins.ts'

const RETRY = expect.stringMatching(/^retry [1-9]\d*$/)
const never = () => new Promise(() => {})
const refuse = () => ConsumerError.permanent('no such account')
const fail = (message) => () => Promise.reject(new Error(message))
const dlqOn = (producer) => ({ dlq: { name: 'events-dlq', producer } })

afterEach(() => {
  vi.useRealTimers()
  vi.restoreAllMocks()
})

describe('retries', () => {
  test('the delay grows with attempts, and the last failure is a dead letter', async () => {
    vi.spyOn(Math, 'random').mockReturnValue(0)
    const worker = setUp({ handle: fail('down') })
    const marks = []
    for (const attempts of [1, 2, 3, 4]) marks.push(...(await worker.deliver([event()], { attempts })))
    expect(marks).toEqual(['retry 5', 'retry 40', 'retry 320', 'ack'])
    await worker.drain()
    expect(worker.store.rows).toMatchObject([{ reason: 'exhausted', attempts: 4, error: 'down' }])
  })

  test.each([
    [1, 'retry 1'],
    [1_001, 'retry 2'],
    [Number.NaN, 'retry 5'],
    ['365d', 'retry 86400'],
  ])('retryAfter of %s is whole seconds within the limit', async (retryAfter, mark) => {
    vi.spyOn(Math, 'random').mockReturnValue(0)
    const worker = setUp({ handle: () => ConsumerError.transient('busy', { retryAfter }) })
    expect(await worker.deliver([event()])).toEqual([mark])
  })

  test('a backoff beyond a day is cut to what Cloudflare takes', async () => {
    const retry = { maxAttempts: 101, maxDelay: '30d' }
    const worker = setUp({ handle: fail('down'), retry, queue: { maxRetries: 100 } })
    expect(await worker.deliver([event()], { attempts: 31 })).toEqual(['retry 86400'])
  })

  test('a delivery beyond the policy still runs the handler', async () => {
    const handle = vi.fn()
    const worker = setUp({ handle })
    expect(await worker.deliver([event()], { attempts: 9 })).toEqual(['ack'])
    expect([handle.mock.calls.length, worker.dlq.calls]).toEqual([1, 0])
  })
})

describe('dead letters', () => {
  test('100 permanent failures cost one DLQ send and one write', async () => {
    const worker = setUp({ handle: refuse })
    expect(await worker.deliver(Array.from({ length: 100 }, () => event()))).toEqual(Array(100).fill('ack'))
    expect([worker.dlq.calls, worker.store.writes]).toEqual([1, 0])
    expect(await worker.drain()).toEqual(Array(100).fill('ack'))
    expect([worker.store.writes, worker.store.rows.length]).toEqual([1, 100])
  })

  test('a letter that no message can hold is written directly, with no fault', async () => {
    const worker = setUp({ handle: refuse })
    const large = event({ payload: 'x'.repeat(127_600) })
    expect(await worker.deliver([large, event()])).toEqual(['ack', 'ack'])
    expect(worker.store.rows).toMatchObject([{ body: large, reason: 'permanent', error: 'no such account' }])
    expect(worker.dlq.stored).toHaveLength(1)
    expect(worker.logs.map(({ msg }) => msg)).toEqual(['dead letter', 'dead letter'])
  })

  describe.each([
    ['is missing', undefined, /no producer binding/],
    ['throws', fakeBinding(fail('Queue overloaded (10250)')), /overloaded/],
  ])('when the DLQ binding %s', (_, producer, why) => {
    test('the row is written directly', async () => {
      const worker = setUp({ handle: refuse, queue: dlqOn(producer) })
      expect(await worker.deliver([event()])).toEqual(['ack'])
      expect(worker.store.rows).toMatchObject([{ reason: 'permanent', attempts: 1 }])
      expect(worker.logs[0]).toMatchObject({ msg: 'DLQ send failed', error: { message: expect.stringMatching(why) } })
    })

    test('and the store is down too, only that message is retried, and no hook hears of it', async () => {
      const onDeadLetter = vi.fn()
      const worker = setUp({ queue: dlqOn(producer), onDeadLetter })
      worker.store.down = true
      expect(await worker.deliver(['{"trunc', event()])).toEqual([RETRY, 'ack'])
      expect(onDeadLetter).not.toHaveBeenCalled()
      worker.store.down = false
      expect(await worker.deliver(['{"trunc'], { attempts: 2 })).toEqual(['ack'])
      expect(worker.store.rows).toMatchObject([{ reason: 'undecodable', body: '{"trunc' }])
      expect(onDeadLetter).toHaveBeenCalledOnce()
    })
  })

  test('when one of two DLQ sends fails, only its letters are written directly', async () => {
    const dlq = fakeBinding((messages) => (messages.length === 1 ? fail('Internal error (15000)')() : undefined))
    const worker = setUp({ handle: refuse, queue: dlqOn(dlq) })
    const bodies = ['a', 'b', 'c'].map((event_id) => event({ event_id, payload: 'x'.repeat(100_000) }))
    expect(await worker.deliver(bodies)).toEqual(['ack', 'ack', 'ack'])
    expect(worker.store.rows.map(({ event_id }) => event_id)).toEqual(['c'])
    await worker.drain(dlq.bodies())
    expect(worker.store.rows.map(({ event_id }) => event_id)).toEqual(['c', 'a', 'b'])
  })
})

describe('hooks', () => {
  test('the invocation waits for them, and a letter is reported once', async () => {
    const seen = []
    const slowly = (note) => async () => {
      await turn()
      await turn()
      seen.push(note)
    }
    const worker = setUp({ handle: refuse, onDeadLetter: slowly('letter'), onError: slowly('error') })
    await worker.deliver([event()])
    expect(seen.toSorted()).toEqual(['error', 'letter'])
    await worker.drain()
    expect(seen).toHaveLength(2)
  })

  test('a logger or a hook that throws changes no mark', async () => {
    const explode = () => {
      throw new Error('broken')
    }
    const logger = { info: explode, warn: explode, error: explode }
    const worker = setUp({ handle: fail('down'), logger, onError: fail('broken'), onDeadLetter: explode })
    expect(await worker.deliver([event(), 'junk'])).toEqual([RETRY, 'ack'])
    expect(worker.dlq.stored).toHaveLength(1)
  })
})

describe('snooze', () => {
  const snooze = (duration) => (_event, ctx) => ctx.snooze(duration)

  const lastCopy = (worker) => worker.events.bodies().slice(-1)

  test('sends a copy, even on the last attempt, which comes back as the same message', async () => {
    const seen = []
    const codec = { decode: ({ id }) => ({ event_id: id, topic: 'job' }) }
    const handle = (_event, ctx) => seen.push(ctx.message) <= bodies.length && ctx.snooze('1500ms')
    const worker = setUp({ handle, queue: { codec } })
    const view = new Uint8Array(200_000).fill(255).subarray(5, 9)
    const bodies = ['', '\uFEFFtext', 'a\0b\ud800', `€${'x'.repeat(127_000)}`, view, { a: [null] }, { n: 1n }]
    expect(await worker.deliver(bodies, { attempts: 4 })).toEqual(bodies.map(() => 'ack'))
    expect(worker.events.stored).toMatchObject(bodies.map(() => ({ delaySeconds: 2 })))
    expect([worker.events.calls, worker.dlq.calls]).toEqual([1, 0])
    await worker.deliver(worker.events.bodies())
    expect(seen.slice(bodies.length)).toEqual(bodies.map((body, i) => ({ id: seen[i].id, body, attempt: 4 })))
  })

  test('between failures neither uses an attempt nor gives one back, and keeps event_id', async () => {
    const seen = []
    const handle = ({ event_id }, ctx) => {
      if (seen.push([event_id, ctx.attempt]) % 2 === 1) ctx.snooze('1s')
      throw new Error('down')
    }
    const worker = setUp({ handle, queue: { codec: json({ topic: 'job' }) } })
    await worker.deliver(['{"n":1}'])
    for (let round = 1; round < 4; round++) {
      expect(await worker.deliver(lastCopy(worker))).toEqual([RETRY])
      expect(await worker.deliver(lastCopy(worker), { attempts: 2 })).toEqual(['ack'])
    }
    expect(await worker.deliver(lastCopy(worker))).toEqual(['ack'])
    await worker.drain()
    const [[id]] = seen
    expect(seen).toEqual([1, 1, 2, 2, 3, 3, 4, 4].map((attempt) => [id, attempt]))
    expect(worker.store.rows).toMatchObject([{ message_id: id, body: '{"n":1}', reason: 'exhausted', attempts: 4 }])
  })

  test('of days is waited out in hops that the shortest retention outlasts', async () => {
    vi.useFakeTimers({ toFake: ['Date'] })
    const runs = []
    const worker = setUp({ handle: (_event, ctx) => runs.push([Date.now(), ctx.attempt]) === 1 && ctx.snooze('30h') })
    await worker.deliver([event()])
    for (const hours of [12, 12, 6]) {
      expect(worker.events.stored.at(-1).delaySeconds).toBe(hours * 3_600)
      vi.advanceTimersByTime(hours * 3_600_000)
      expect(await worker.deliver(lastCopy(worker))).toEqual(['ack'])
    }
    expect(runs.flatMap(([at, attempt]) => [(at - runs[0][0]) / 3_600_000, attempt])).toEqual([0, 1, 30, 1])
    expect([worker.events.calls, worker.logs]).toEqual([3, []])
  })

  test('a copy that Cloudflare moved to the DLQ is recorded as its original', async () => {
    const worker = setUp({ handle: snooze('3d') })
    const body = event({ event_id: 'sleepy' })
    await worker.deliver([body])
    expect(await worker.drain(lastCopy(worker))).toEqual(['ack'])
    expect(worker.store.rows).toMatchObject([{ reason: 'broker', event_id: 'sleepy', body, content_type: 'text' }])
  })

  test('a version 1 copy opens', async () => {
    const handle = vi.fn()
    const body = event()
    const note = Buffer.from('{"id":"first","attempts":2,"until":1,"type":"text"}')
    await setUp({ handle }).deliver([{ settleq: 'copy', version: 1, note, body: Buffer.from(body) }])
    expect(handle.mock.calls[0][1].message).toMatchObject({ id: 'first', attempt: 3, body })
  })

  test('nothing but a sound copy passes for one', async () => {
    const handle = vi.fn(snooze('1s'))
    const worker = setUp({ handle })
    await worker.deliver([event()])
    const [copy] = lastCopy(worker)
    const asJson = JSON.stringify(copy)
    const fakes = [asJson, JSON.parse(asJson), { ...copy, version: 2 }, { ...copy, body: Uint8Array.of(255) }]
    await worker.deliver(fakes)
    await worker.drain()
    expect(worker.store.rows).toMatchObject(fakes.map(() => ({ reason: 'undecodable' })))
    expect(handle).toHaveBeenCalledOnce()
  })

  test('is a retry if the body leaves no room for a copy', async () => {
    const worker = setUp({ handle: snooze('1m'), queue: { codec: json({ topic: 'job' }) } })
    const bodies = [127_500, 127_800].map((bytes) => JSON.stringify('x'.repeat(bytes - 2)))
    expect(await worker.deliver(bodies)).toEqual(['ack', 'retry 60'])
    expect(worker.logs).toMatchObject([{ msg: 're-send failed' }])
  })

  test.each([undefined, fakeBinding(fail('Storage full (10251)'))])('is a retry if no copy goes', async (producer) => {
    const worker = setUp({ handle: snooze('1m'), queue: { producer } })
    expect(await worker.deliver([event()])).toEqual(['retry 60'])
    expect(worker.logs).toMatchObject([{ msg: 're-send failed', queue: 'events' }])
  })
})

describe('a batch', () => {
  test("runs 16 at once, and one key's messages one at a time", async () => {
    const running = []
    const [peaks, order, full] = [[], [], Promise.withResolvers()]
    const handle = async ({ key, payload }) => {
      running.push(key)
      peaks.push([running.length, running.filter((each) => each === 'k').length])
      if (key) order.push(payload)
      if (running.length === 16) full.resolve()
      await full.promise.then(() => turn())
      running.splice(running.indexOf(key), 1)
    }
    const bodies = Array.from({ length: 40 }, (_, i) => event(i < 3 ? { key: 'k', payload: i } : {}))
    expect(await setUp({ handle }).deliver(bodies)).toEqual(Array(40).fill('ack'))
    expect([0, 1].map((column) => Math.max(...peaks.map((peak) => peak[column])))).toEqual([16, 1])
    expect(order).toEqual([0, 1, 2])
  })

  test('ends inside 15 minutes though a handler, the DLQ, the store and a hook all hang', async () => {
    vi.useFakeTimers()
    const database = { kind: 'postgres', deadLetters: { record: never }, close: never }
    const worker = setUp({
      handle: never,
      consumer: { timeout: '1h' },
      concurrency: 1,
      queue: dlqOn(fakeBinding(never)),
      database,
      onError: never,
    })
    const unstarted = event()
    let marks: string[] | undefined
    void worker.deliver(['junk', event(), unstarted]).then((result) => {
      marks = result
    })
    await vi.advanceTimersByTimeAsync(15 * 60_000 - 5_000)
    expect(marks).toEqual([RETRY, RETRY, 'ack'])
    expect(worker.events.bodies().map(({ body }) => Buffer.from(body).toString())).toEqual([unstarted])
  })
})

test('ctx.send reaches its own queue, or another that has no consumers here', async () => {
  const [own, mail] = [fakeBinding(), fakeBinding()]
  const queues = [
    { name: 'events', producer: own, dlq: { name: 'events-dlq' } },
    { name: 'mail', producer: mail, consumers: [] },
  ]
  const handle = (_event, { send }) =>
    Promise.all([send({ topic: 'next' }), send({ topic: 'note' }, { queue: 'mail' })])
  expect(await setUp({ handle, queues }).deliver([event()])).toEqual(['ack'])
  expect([own, mail].map((binding) => binding.bodies().map((body) => JSON.parse(body).topic))).toEqual([
    ['next'],
    ['note'],
  ])
})

describe('emit', () => {
  test('reaches a binding from deps before the ack, with one id on every retry', async () => {
    const ids = []
    const next = fakeBinding(([{ body }]) =>
      ids.push(JSON.parse(body).event_id) === 1 ? fail('(10250)')() : undefined,
    )
    const emit = { to: (deps) => deps.next, topic: 'job.done' }
    const worker = setUp({ handle: () => ({ total: 3 }), consumer: { emit }, deps: { next } })
    const body = event()
    expect(await worker.deliver([body])).toEqual([RETRY])
    expect(await worker.deliver([body], { attempts: 2 })).toEqual(['ack'])
    expect(next.bodies().map((text) => JSON.parse(text))).toMatchObject([
      { event_id: ids[0], topic: 'job.done', payload: { total: 3 } },
    ])
  })

  test('a result that Cloudflare will never take is a dead letter at once', async () => {
    const worker = setUp({ handle: () => 'x'.repeat(128_000), consumer: { emit: { to: fakeBinding(), topic: 'big' } } })
    await worker.deliver([event()])
    await worker.drain()
    expect(worker.store.rows).toMatchObject([{ reason: 'permanent', attempts: 1 }])
  })
})
