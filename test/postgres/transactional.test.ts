import { randomUUID } from 'node:crypto'
import postgres from 'postgres'
import { ConsumerError } from 'settleq'
import { createService } from 'settleq/native'
import { transactional } from 'settleq/postgres'
import { afterAll, expect, onTestFinished, test } from 'vitest'
import { createDatabase } from '../support/database.ts'
import { EMPTY, numbers, open, quiet, serve } from './support.ts'

const url = await createDatabase()
const admin = postgres(url)
await admin`create table effects (queue text, what text)`
afterAll(() => admin.end())

async function setUp(handle, { source = url, keepFor, ...options } = {}) {
  const name = randomUUID()
  const database = open(source)
  const withEffect = (event, ctx) =>
    handle(event, ctx, (what) => ctx.sql`insert into effects values (${name}, ${what})`)
  const queues = [{ name }, { name: `${name}-out`, consumers: [] }]
  const service = await serve(database, name, transactional(withEffect, { keepFor }), {
    queues,
    retry: { delay: 5 },
    ...options,
  })
  return {
    name,
    service,
    out: database.queue(`${name}-out`),
    async effects() {
      await expect.poll(() => database.queue(name).depth()).toEqual(EMPTY)
      return (await admin`select what from effects where queue = ${name} order by 1`).map(({ what }) => what)
    },
  }
}

test('events sent three times, side by side, have one effect each', async () => {
  const { service, effects } = await setUp(({ payload }, _ctx, effect) => effect(payload))
  const events = numbers(40).map((n) => ({ event_id: n.padEnd(10_000, '\0'), topic: 'a', payload: n }))
  await service.sendBatch(events.flatMap((event) => [event, event, event]))
  expect(await effects()).toEqual(numbers(40).sort())
})

function caughtSnooze(ctx) {
  try {
    ctx.snooze(5)
  } catch {}
}

test.each([
  ['a throw', () => Promise.reject(new Error('no'))],
  ['a returned ConsumerError', () => ConsumerError.transient('no')],
  ['a snooze', (ctx) => ctx.snooze(5)],
  ['a snooze that was caught', caughtSnooze],
  ['a failed query that was caught', (ctx) => ctx.sql`select 1 / 0`.catch(() => {})],
  ['a handler that hangs', () => new Promise(() => {})],
  ['a query that hangs', (ctx) => ctx.sql`select pg_sleep(600)`],
])('%s rolls back the effect, the send and the record', async (_, fail) => {
  let runs = 0
  const { name, service, out, effects } = await setUp(
    async (_event, ctx, effect) => {
      const run = ++runs
      await effect(run === 1 ? 'first' : 'later')
      await ctx.send({ topic: 'b' }, { queue: `${name}-out` })
      if (run === 1) return fail(ctx)
    },
    { consumer: { timeout: '1s' }, retry: { delay: 5, factor: 1, maxAttempts: 20 } },
  )
  await service.send({ topic: 'a' })
  expect(await effects()).toEqual(['later'])
  expect(await out.depth()).toMatchObject({ ready: 1 })
})

test('a transaction that loses its connection uses no attempt, unlike a socket error of the handler', async () => {
  const runs = { query: 0, idle: 0, socket: 0 }
  const { service, effects } = await setUp(
    async ({ payload }, { sql }, effect) => {
      await effect(payload)
      if (++runs[payload] > 1) return
      if (payload === 'socket') throw Object.assign(new Error('refused'), { code: 'ECONNREFUSED' })
      const [{ pid }] = await sql`select pg_backend_pid() as pid`
      await (payload === 'query' ? sql : admin)`select pg_terminate_backend(${pid}, 5000)`
    },
    { retry: { maxAttempts: 1 } },
  )
  await service.sendBatch(Object.keys(runs).map((payload) => ({ topic: 'a', payload })))
  expect(await effects()).toEqual(['idle', 'query'])
})

test.each([
  ['a missing table of ours', 'drop table settleq.processed', 'select 1', 'settleq migrate'],
  ['a pooler that loses statements', 'select 1', 'execute not_prepared_here', 'prepare: false'],
  ['a read-only server', 'select 1', 'set transaction read only; create table a ()', 'read-only; check'],
])('%s uses no attempt, and the log has the fix', async (_, before, statement, fix) => {
  const database = open(await createDatabase())
  await database.query(before)
  const logged = []
  const log = (...line) => logged.push(line)
  const handle = transactional((_event, { sql }) => sql.unsafe(statement))
  const logger = { ...quiet, warn: log, error: log }
  const service = await serve(database, 'a', handle, { retry: { maxAttempts: 1 }, logger })
  await service.send({ topic: 'a' })
  await expect.poll(() => service.stats()).toMatchObject({ delayed: 1, dead: 0 })
  expect(JSON.stringify(logged)).toContain(fix)
})

test('the transaction of a process that froze ends, so that the next delivery can run', async () => {
  const name = randomUUID()
  const site = { queue: name, consumer: 'all', database: open(url), timeoutMs: 100, observer() {} }
  const { promise: inside, resolve } = Promise.withResolvers()
  // Attached by hand, it has no timer that could end it.
  const frozen = transactional(async (_event, { sql }) => {
    await sql`insert into effects values (${name}, 'frozen')`
    resolve()
    await new Promise(() => {})
  }).attach(site)
  const ended = frozen({ event_id: 'e' }, { signal: new AbortController().signal }).catch((error) => error)
  await inside

  const handle = transactional((_event, { sql }) => sql`insert into effects values (${name}, 'next')`)
  const service = await serve(url, name, handle, { retry: { maxAttempts: 1 } })
  await service.send({ topic: 'a', event_id: 'e' })
  await expect.poll(() => service.stats()).toMatchObject(EMPTY)
  expect(await admin`select what from effects where queue = ${name}`).toEqual([{ what: 'next' }])
  expect(await ended).toMatchObject({ cause: { code: '25P03' } })
})

test('a result whose emit failed is emitted by the retry, without running the handler again', async () => {
  const emitted = []
  const to = {
    async send([{ envelope }]) {
      if (emitted.push(envelope) === 1) throw new Error('down')
      return [{ ok: true }]
    },
  }
  const handle = (_event, _ctx, effect) => effect('once').then(() => ({ total: '\0' }))
  const { service, effects } = await setUp(handle, { consumer: { emit: { to, topic: 'done' } } })
  await service.send({ topic: 'a' })
  expect(await effects()).toEqual(['once'])
  expect(emitted).toMatchObject([
    { payload: { total: '\0' } },
    { event_id: emitted[0].event_id, payload: { total: '\0' } },
  ])
})

test("sixteen handlers hold a transaction at once, and can still use a caller's one connection", async () => {
  const source = postgres(url, { max: 1 })
  onTestFinished(() => source.end())
  const { promise: allIn, resolve } = Promise.withResolvers()
  let inside = 0
  const { name, service, effects } = await setUp(
    async (_event, _ctx, effect) => {
      if (++inside === 16) resolve()
      await allIn
      await Promise.all([source`select 1`, service.send({ topic: 'b' }, { queue: `${name}-out` }), effect('x')])
    },
    { source },
  )
  await service.sendBatch(numbers(16).map(() => ({ topic: 'a' })))
  expect(await effects()).toHaveLength(16)
})

test('records past keepFor are pruned by the first event of a start, as of a Worker invocation', async () => {
  const old = await setUp(() => {}, { keepFor: 1 })
  const kept = await setUp(() => {})
  await old.service.sendBatch(numbers(5).map(() => ({ topic: 'a' })))
  await old.effects()
  const records = async ({ name }) => (await admin`select 1 from settleq.processed where queue = ${name}`).length
  expect(await records(old)).toBeGreaterThan(0)
  await kept.service.send({ topic: 'a' })
  await kept.effects()
  expect([await records(old), await records(kept)]).toEqual([0, 1])
})

test('it is refused at start without Postgres, and when it is wrapped', () => {
  const handle = transactional(() => {})
  const consumers = [{ name: 'pay', topic: '*', handle }]
  expect(() => createService({ database: 'memory:', consumers, logger: quiet })).toThrow(
    /"pay" is transactional.*memory/,
  )
  expect(() => handle({}, {})).toThrow('cannot be called')
})
