import { ConsumerError, json } from 'settleq'
import { createTestQueue } from 'settleq/testing'
import { describe, expect, test } from 'vitest'
import { z } from 'zod'
import { queueWith, throwing } from '../support/consumers.ts'

const outcomes = (queue) => queue.runs.map(({ outcome }) => outcome)
const consumer = (name, topic, more) => ({ name, topic, handle() {}, ...more })

describe('routing', () => {
  test('exact topics, prefixes, lists and a fallback', async () => {
    const seen = {}
    const note = (name, topic, more) =>
      consumer(name, topic, { handle: (event) => (seen[event.topic] = name), ...more })
    const consumers = [note('rest', '*', { fallback: true }), note('invoices', 'invoice.*'), note('pair', ['a', 'b'])]
    const queue = createTestQueue({ consumers })
    await queue.sendBatch(['invoice.paid.late', 'invoice', 'b', 'constructor'].map((topic) => ({ topic })))
    await queue.settle()
    expect(seen).toEqual({ 'invoice.paid.late': 'invoices', invoice: 'rest', b: 'pair', constructor: 'rest' })
  })

  test.each([
    ['a', 'a'],
    ['a.b', 'a.*'],
    ['a.*', 'a.b.*'],
    ['*', ['x', 'y']],
  ])('%s and %s overlap', (first, second) => {
    const consumers = [consumer('one', first), consumer('two', second)]
    expect(() => createTestQueue({ consumers })).toThrow(expect.objectContaining({ code: 'E0002' }))
  })

  test.each(['', 'a*', '*.b', [[]], undefined])('%j is not a topic', (topic) => {
    expect(() => createTestQueue({ consumers: [consumer('one', topic)] })).toThrow('The topic of consumer "one"')
  })

  test('an event with no consumer is retried and then recorded, unless the queue says to ack it', async () => {
    const consumers = [consumer('one', 'a')]
    const queue = createTestQueue({ consumers, queues: [{ name: 'strict' }, { name: 'lax', unroutable: 'ack' }] })
    await queue.send({ topic: 'b' })
    await queue.send({ topic: 'b' }, { queue: 'lax' })
    await queue.settle()
    expect(queue.deadLetters).toMatchObject([{ queue: 'strict', reason: 'unroutable', attempts: 4 }])
  })
})

describe('handling', () => {
  test('retries wait 5 s, 40 s and 320 s, with up to a tenth more', async () => {
    const queue = queueWith(throwing(new Error('down')))
    await queue.send({ topic: 't' })
    await queue.settle()
    expect(queue.runs.map(({ attempt }) => attempt)).toEqual([1, 2, 3, 4])
    for (const [index, ms] of [5_000, 40_000, 320_000].entries()) {
      const gap = queue.runs[index + 1].at - queue.runs[index].at
      expect(gap).toBeGreaterThanOrEqual(ms)
      expect(gap).toBeLessThanOrEqual(ms * 1.1 + 1)
    }
  })

  test("a consumer's retry settings override the application's one by one", async () => {
    const options = { retry: { maxAttempts: 9, delay: '1h' }, consumer: { retry: { maxAttempts: 2 } } }
    const queue = queueWith(throwing(new Error('down')), options)
    await queue.send({ topic: 't' })
    await queue.settle()
    expect(queue.runs.map(({ at }) => at)).toEqual([0, 3_600_000])
  })

  test.each([() => ConsumerError.permanent('no'), async () => ConsumerError.permanent('no')])(
    'a returned ConsumerError counts as thrown (%#)',
    async (handle) => {
      const queue = queueWith(handle)
      await queue.send({ topic: 't' })
      await queue.settle()
      expect(queue.deadLetters).toMatchObject([{ reason: 'permanent', attempts: 1, consumer: 'all' }])
    },
  )

  test('the handler gets what an asynchronous schema made of the payload', async () => {
    const seen = []
    const schema = z.string().transform(async (text) => text.length)
    const queue = queueWith(({ payload }) => seen.push(payload), { consumer: { schema } })
    await queue.sendBatch([
      { topic: 't', payload: 'four' },
      { topic: 't', payload: 4 },
    ])
    await queue.settle()
    expect(seen).toEqual([4])
    expect(queue.deadLetters).toMatchObject([{ reason: 'permanent', error_detail: { code: 'E2002' } }])
  })

  test('a snooze uses no attempt, even if the handler catches it', async () => {
    let snoozes = 0
    const queue = queueWith((_event, { snooze }) => {
      try {
        if (snoozes++ < 6) snooze('10m')
      } catch {}
    })
    await queue.send({ topic: 't' })
    await queue.settle()
    expect(queue.runs.at(-1)).toMatchObject({ outcome: 'ack', attempt: 1, at: 3_600_000 })
  })

  test('a codec that gives no envelope makes the message undecodable', async () => {
    const codec = { decode: () => ({ event_id: 'e', topic: 't', key: 7 }), encode: String }
    const queue = queueWith(() => {}, { queues: [{ name: 'q', codec }] })
    queue.push('body')
    await queue.settle()
    expect(queue.deadLetters).toMatchObject([{ reason: 'undecodable', error: expect.stringContaining('key') }])
  })

  test('hooks get the error as thrown, and the letter', async () => {
    const error = new Error('down')
    const [errors, letters] = [[], []]
    const hooks = { onError: (...call) => errors.push(call), onDeadLetter: (letter) => letters.push(letter) }
    const queue = queueWith(throwing(error), { ...hooks, retry: { maxAttempts: 2 } })
    await queue.send({ topic: 't', event_id: 'e' })
    await queue.settle()
    expect(errors).toEqual(Array(2).fill([error, expect.objectContaining({ operation: 'handle', eventId: 'e' })]))
    expect(letters).toEqual(queue.deadLetters)
  })
})

describe('sending', () => {
  test('fills in the id and the time, honours a delay, and defaults to the queue at hand', async () => {
    const seen = []
    const handle = (event, ctx) =>
      event.topic === 'first' ? ctx.send({ topic: 'next' }, { delay: '1m' }) : seen.push(event)
    const queue = queueWith(handle, { queues: [{ name: 'a' }, { name: 'b' }] })
    await queue.send({ topic: 'first' }, { queue: 'b' })
    await queue.settle()
    expect(queue.runs[1]).toMatchObject({ queue: 'b', at: 60_000 })
    expect(seen).toEqual([{ topic: 'next', event_id: expect.any(String), occurred_at: expect.stringMatching(/Z$/) }])
  })

  test.each([
    [{ payload: 1 }, 'index 1 is not valid: topic'],
    [null, 'index 1 is not valid'],
    [{ topic: 't', payload: 1n }, 'index 1 cannot be encoded'],
  ])('one bad event stops the whole batch (%#)', async (bad, message) => {
    const queue = queueWith(() => {})
    await expect(queue.sendBatch([{ topic: 't' }, bad])).rejects.toThrow(message)
    await queue.settle()
    expect(queue.runs).toEqual([])
  })

  test.each([
    [{ queue: 'nope' }, 'E1005'],
    [{ tx: { query() {} } }, 'E0003'],
    [{ delay: 'soon' }, 'E0001'],
  ])('%j is refused', async (options, code) => {
    await expect(queueWith(() => {}).send({ topic: 't' }, options)).rejects.toMatchObject({ code })
  })

  test('unique skips an event only while its twin is in the queue', async () => {
    const queue = queueWith(() => {})
    const send = async () => (await queue.send({ topic: 't', event_id: 'e' }, { unique: true, delay: '1s' })).duplicate
    expect([await send(), await send()]).toEqual([false, true])
    await queue.settle()
    expect(await send()).toBe(false)
    expect(queue.runs).toHaveLength(1)
  })
})

describe('emit', () => {
  function sinkThat(answer) {
    const sent = []
    return { sent, send: async (messages) => messages.map((message) => answer(sent.push(message))) }
  }

  test('a handler that catches its snooze publishes nothing from that run', async () => {
    const sink = sinkThat(() => ({ ok: true }))
    const handle = async (_event, ctx) =>
      queue.runs.length > 0 ? 'real' : (async () => ctx.snooze('1s'))().catch(() => 'caught')
    const queue = queueWith(handle, { consumer: { emit: { to: sink, topic: 'done', codec: json() } } })
    await queue.send({ topic: 't' })
    await queue.settle()
    expect(sink.sent.map(({ body }) => body)).toEqual(['"real"'])
    expect(queue.runs.map(({ at }) => at)).toEqual([0, 1_000])
  })

  test('publishes before the ack, with one id however often it is tried', async () => {
    const sink = sinkThat((count) => (count < 3 ? { ok: false, error: new Error('down') } : { ok: true }))
    const emit = { to: (deps) => deps.sink, topic: 'done' }
    const queue = queueWith(() => ({ total: 3 }), { consumer: { emit }, deps: { sink } })
    await queue.send({ topic: 't', key: 'k' })
    await queue.settle()
    expect(outcomes(queue)).toEqual(['retry', 'retry', 'ack'])
    expect(new Set(sink.sent.map(({ envelope }) => envelope.event_id)).size).toBe(1)
    expect(JSON.parse(sink.sent[2].body)).toMatchObject({ topic: 'done', key: 'k', payload: { total: 3 } })
  })

  test.each([
    [undefined, 'ack', []],
    [ConsumerError.permanent('no'), 'dead-letter', []],
    [1n, 'dead-letter', []],
    [0, 'ack', ['0']],
  ])('a result of %s ends as %s', async (result, outcome, bodies) => {
    const sink = sinkThat(() => ({ ok: true }))
    const queue = queueWith(() => result, { consumer: { emit: { to: sink, topic: 'done', codec: json() } } })
    await queue.send({ topic: 't' })
    await queue.settle()
    expect(outcomes(queue)).toEqual([outcome])
    expect(sink.sent.map(({ body }) => body)).toEqual(bodies)
  })
})
