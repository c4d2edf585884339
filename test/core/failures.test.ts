import { transform } from 'esbuild'
import { ConsumerError } from 'settleq'
import { describe, expect, test } from 'vitest'
import { z } from 'zod'
import { never, queueWith, throwing } from '../support/consumers.ts'

async function failWith(error, event = {}) {
  const queue = queueWith(throwing(error))
  await queue.send({ topic: 't', ...event })
  await queue.settle()
  expect(queue.deadLetters).toHaveLength(1)
  return { letter: queue.deadLetters[0], logs: queue.logs }
}

function caught(action) {
  try {
    action()
  } catch (error) {
    return error
  }
}

describe('whatever is thrown makes a readable dead letter', () => {
  const circular = new Error('round')
  circular.cause = circular
  const { proxy, revoke } = Proxy.revocable({}, {})
  revoke()

  test.each([
    ['a circular error', () => circular, 'round'],
    ['a BigInt inside', () => Object.assign(new Error('big'), { amount: 10n, cause: { amount: 10n } }), 'big'],
    ['a string', () => 'just words', 'just words'],
    ['null', () => null, 'null'],
    ['an empty message', () => new TypeError(''), 'TypeError: no message'],
    ['an empty AggregateError', () => new AggregateError([new Error('refused')]), 'AggregateError: refused'],
    ['a revoked proxy', () => proxy, '"[unreadable]"'],
  ])('%s', async (_name, make, error) => {
    expect((await failWith(make())).letter).toMatchObject({ error, reason: 'exhausted', attempts: 4 })
  })

  test('NUL, lone surrogates and huge fields are cleaned and bounded, and the body is not', async () => {
    const bad = 'a\0b\uD83D'
    const event = { topic: bad, event_id: bad + 'x'.repeat(10_000), key: bad }
    const { letter } = await failWith(new Error(bad + '😀'.repeat(500_000)), event)
    const { body, ...rest } = letter
    expect(JSON.parse(body)).toMatchObject(event)
    expect(JSON.stringify(rest)).not.toMatch(/\\u0000|\\ud83d/)
    expect(JSON.stringify(rest).length).toBeLessThan(15_000)
  })

  test('a code and a nested cause reach the log and the row', async () => {
    const cause = Object.assign(new Error('reset'), { code: 'ECONNRESET' })
    const { letter, logs } = await failWith(Object.assign(new Error('charge failed', { cause }), { code: 'CHARGE' }))
    const detail = { code: 'CHARGE', cause: { code: 'ECONNRESET', message: 'reset' } }
    expect(letter.error_detail).toMatchObject(detail)
    expect(logs).toMatchObject(['retry', 'retry', 'retry', 'dead letter'].map((msg) => ({ msg, error: detail })))
  })

  test('a permanent error from a minified copy takes one attempt and keeps its words', async () => {
    const source = await import('../../src/ports/consumer-error.ts?raw')
    const { code } = await transform(source.default, { loader: 'ts', minify: true, format: 'esm' })
    const copy = await import(`data:text/javascript,${encodeURIComponent(code)}`)
    const { letter } = await failWith(copy.ConsumerError.permanent('bad VAT id'))
    expect(letter).toMatchObject({ error: 'bad VAT id', reason: 'permanent', attempts: 1 })
  })
})

describe('logs', () => {
  const postgresError = (message) => Object.assign(new Error(message), { name: 'PostgresError', code: '22P02' })

  test.each([
    caught(() => JSON.parse('SECRET')),
    caught(() => JSON.parse('{"a":"b","card": SECRET, "and": "a good deal more"}')),
    new Error('wrapped', { cause: postgresError('invalid input syntax for type integer: "SECRET"') }),
    postgresError('invalid input syntax for type json: "a"SECRET"'),
    postgresError(`invalid input syntax for type uuid: "a"SECRET${'x'.repeat(3000)}"`),
    new Error('Key (email)=(SECRET) already exists'),
    new Error('Failed query: insert into t values ($1)\nparams: SECRET'),
    new Error('cannot reach postgres://app:SECRET@db/x'),
    new Error('refused Bearer SECRETSECRET'),
    { card: 'SECRET' },
    caught(() => BigInt('SECRET')),
    caught(() => 'a' in 'SECRET'),
    caught(() => Buffer.alloc('SECRET')),
    new TypeError("Cannot create property 'a' on string 'SECRET'"),
    new Error('GET https://api.example/v1?user=a&api_key=SECRET failed'),
    new Error('cannot reach postgres://app:a/SECRET@db/x'),
  ])('never repeat the input that an error quotes (%#)', async (error) => {
    const { logs } = await failWith(error, { payload: 'SECRET' })
    expect(logs).toHaveLength(4)
    expect(JSON.stringify(logs)).not.toContain('SECRET')
  })

  test('keep the names of tables and columns', async () => {
    const message = 'null value in column "total" of relation "orders" violates not-null constraint'
    expect((await failWith(postgresError(message))).logs[0].error.message).toBe(message)
  })

  test('say nothing of a success, and nothing of an undecodable or invalid payload but where it is wrong', async () => {
    const schema = z.object({
      card: z.string().refine((card) => card === 'ok', { error: ({ input }) => `not ${input}` }),
    })
    const queue = queueWith(() => {}, { consumer: { schema } })
    await queue.sendBatch([
      { topic: 't', payload: { card: 'ok' } },
      { topic: 't', payload: { card: 'SECRET' } },
    ])
    queue.push('SECRET')
    await queue.settle()
    expect(queue.logs.map(({ reason }) => reason)).toEqual(['permanent', 'undecodable'])
    expect(queue.logs[0].error.message).toContain('payload.card')
    expect(JSON.stringify(queue.logs)).not.toContain('SECRET')
    expect(queue.deadLetters[0].error_detail.cause.message).toBe('payload.card: not SECRET')
  })

  test.each([throwing(new Error('broken')), () => Promise.reject(new Error('broken'))])(
    'a logger or hook that fails changes no outcome (%#)',
    async (broken) => {
      const logger = { info: broken, warn: broken, error: broken }
      const queue = queueWith(throwing(new Error('x')), { logger, onError: broken, onDeadLetter: broken })
      await queue.send({ topic: 't' })
      await queue.settle()
      expect(queue.runs.map(({ outcome }) => outcome)).toEqual(['retry', 'retry', 'retry', 'dead-letter'])
      expect(queue.deadLetters).toHaveLength(1)
    },
  )
})

describe('groups', () => {
  const groupOf = async (message) => (await failWith(ConsumerError.permanent(message))).letter.fingerprint

  test.each([
    ['order 17 not found', 'order 90211 not found'],
    ['no user 3f2c9a1e-0b7d-4c55-9e21-aa10c2d4e5f6', 'no user deadbeef-aaaa-4bbb-8ccc-ddddeeeeffff'],
    ['No such customer: cus_AbCdEfGh', 'No such customer: cus_Zz91KkLm'],
    ['cannot mail ann@example.com', 'cannot mail bo@example.org'],
    ['bad name "Ann Lee"', 'bad name "Bo"'],
    ['late by 1.5 s at 2027-01-02T10:00:00.000Z', 'late by 20 s at 2026-11-30T23:59:59Z'],
  ])('%s goes with %s', async (a, b) => expect(await groupOf(a)).toBe(await groupOf(b)))

  test.each([
    ['order 17 not found', 'invoice 17 not found'],
    ['relation "orders" does not exist', 'relation "users" does not exist'],
    ["Cannot read properties of undefined (reading 'id')", "Cannot read properties of undefined (reading 'total')"],
  ])('%s stays apart from %s', async (a, b) => expect(await groupOf(a)).not.toBe(await groupOf(b)))
})

test('one bad body among nine good ones: the nine run once each', async () => {
  const queue = queueWith(() => {})
  for (let n = 0; n < 10; n++) queue.push(n === 4 ? '{"event_id":' : `{"event_id":"e${n}","topic":"t"}`)
  await queue.settle()
  expect(queue.runs.filter(({ outcome }) => outcome === 'ack')).toHaveLength(9)
  expect(queue.deadLetters).toMatchObject([
    { reason: 'undecodable', body: '{"event_id":', topic: 'events', event_id: null },
  ])
})

test('a payload nested 50,000 deep is dead-lettered whole', async () => {
  const body = `{"event_id":"e","topic":"t","payload":${'['.repeat(50_000)}${']'.repeat(50_000)}}`
  const depth = (value) => (value.length ? 1 + depth(value[0]) : 1)
  const queue = queueWith(({ payload }) => depth(payload))
  queue.push(body)
  await queue.settle()
  expect(queue.deadLetters).toMatchObject([{ body, error: expect.stringContaining('RangeError') }])
})

test('a handler that changes its event changes neither the retry nor the dead letter', async () => {
  const seen = []
  const queue = queueWith((event) => {
    seen.push(event.payload.n++)
    event.topic = 5
    throw new Error('x')
  })
  queue.push({ event_id: 'e', topic: 't', payload: { n: 0 } })
  await queue.settle()
  expect(seen).toEqual([0, 0, 0, 0])
  expect(queue.logs.map(({ topic }) => topic)).toEqual(['t', 't', 't', 't'])
  expect(queue.deadLetters).toMatchObject([{ topic: 't', body: '{"event_id":"e","topic":"t","payload":{"n":0}}' }])
})

test.each(['resolve', 'reject'])('a timeout aborts the signal, and a late %s changes nothing', async (ending) => {
  const late = Promise.withResolvers()
  let signal
  const handle = (_event, ctx) => {
    signal ??= { ...ctx }.signal
    return ctx.attempt === 1 ? late.promise : undefined
  }
  const queue = queueWith(handle, { consumer: { timeout: '1s' } })
  await queue.send({ topic: 't' })
  await queue.advance(999)
  expect(signal.aborted).toBe(false)
  await queue.advance(1)
  expect(signal.reason.code).toBe('E2003')
  late[ending](ConsumerError.permanent('late'))
  await queue.settle()
  expect(queue.runs.map(({ outcome }) => outcome)).toEqual(['retry', 'ack'])
})

test('work resumes after the timeout when every slot holds a handler that never settles', async () => {
  const queue = queueWith(({ payload }) => payload && never(), { concurrency: 2, retry: { maxAttempts: 1 } })
  await queue.sendBatch([true, true, false].map((payload) => ({ topic: 't', payload })))
  await queue.advance('5m')
  expect(queue.runs.map(({ outcome }) => outcome).sort()).toEqual(['ack', 'dead-letter', 'dead-letter'])
})
