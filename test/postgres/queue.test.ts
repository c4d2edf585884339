import postgres from 'postgres'
import { expect, onTestFinished, test } from 'vitest'
import { createDatabase } from '../support/database.ts'
import { bodies, consumerOf, deadLetter, EMPTY, numbers, open, serve, startTap } from './support.ts'

const url = await createDatabase()
const lettersOf = (database, queue) =>
  database.query('select 1 from settleq.dead_letters where queue = $1::text', [queue])

test('bodies and attributes come back exactly, however their row is cut', async () => {
  const sent = [
    '',
    '\0',
    '\x1d',
    'a\x1eb',
    '\x1f{"text":"x"}',
    '\ud800',
    '😀é',
    '\uFEFF',
    new Uint8Array(),
    Uint8Array.of(0, 255),
  ]
  const { queue, receive, take } = await consumerOf(url)
  await queue.send([...sent.map((body) => ({ body })), { body: 'x', attributes: { a: ['\0', 1] } }])
  const first = [...(await receive({ max: 1 })), ...(await receive({ max: 3 })), ...(await take(7))]
  expect(bodies(first)).toEqual([...sent, 'x'])
  await queue.settle(first.map((message) => ({ kind: 'release', message, delayMs: 0 })))
  const again = await take(11)
  expect(again.map((message) => ({ ...message }))).toEqual(first.map((message) => ({ ...message })))
  expect(again[10].attributes).toEqual({ a: ['\0', 1] })
  expect(new Set(again.map(({ id }) => id)).size).toBe(11)
})

test('a claim is bounded in bytes, and takes one message that is over the bound', async () => {
  const { put, receive } = await consumerOf(url)
  await put('x'.repeat(500_000), ...Array(100).fill('y'.repeat(1_000)))
  expect(await receive({ maxBytes: 10 })).toHaveLength(1)
  expect(await receive({ maxBytes: 10_500 })).toHaveLength(10)
  expect(await receive({ maxBytes: 1 })).toHaveLength(1)
})

test('a body over the limit is refused by name', async () => {
  const { queue } = await consumerOf(url)
  expect(queue.refusal({ body: 'é'.repeat(8_000_001) })).toContain('16,000,000')
  expect(queue.refusal({ body: 'e'.repeat(16_000_000) })).toBeUndefined()
})

test('depth counts messages, not rows, and gives the age of the oldest', async () => {
  const { queue, put, take, ack } = await consumerOf(url)
  await put(...numbers(10))
  await queue.send([{ body: 'later', delayMs: Number.MAX_VALUE }])
  await ack((await take(4)).slice(0, 1))
  const depth = await queue.depth()
  expect(depth).toMatchObject({ ready: 6, delayed: 1, inFlight: 3 })
  expect(depth.oldestAgeMs).toBeGreaterThan(0)
})

test('an expired lease gives back only what was not settled, ahead of the backlog, and fences its old owner', async () => {
  const a = await consumerOf(url, { leaseMs: 300 })
  await a.put('acked', 'started', 'waiting')
  const [acked, started, waiting] = await a.take(3)
  await a.ack([acked])
  expect([await a.queue.recordStart(started), await a.queue.recordStart(started)]).toEqual([true, true])
  await a.put('backlog')
  await expect.poll(() => a.queue.depth()).toMatchObject({ inFlight: 0 })

  const b = await consumerOf(url, { name: a.name })
  const back = await b.take(2)
  expect(back).toMatchObject([
    { id: started.id, attempt: 1, expiries: 1, crashes: 1 },
    { id: waiting.id, attempt: 1, expiries: 1, crashes: 0 },
  ])
  expect(await a.queue.extend([started])).toEqual([started])
  expect(await a.queue.recordStart(started)).toBe(false)
  const late = await a.queue.settle([deadLetter(a.name, started), { kind: 'retry', message: waiting, delayMs: 0 }])
  expect(late.map(({ lost }) => lost)).toEqual([true, true])
  expect(await lettersOf(a.database, a.name)).toHaveLength(0)

  await b.ack(await b.take(1))
  await b.queue.recordStart(back[1])
  await b.queue.settle([
    { kind: 'retry', message: back[0], delayMs: 0 },
    { kind: 'release', message: back[1], delayMs: 0 },
  ])
  expect(await b.take(2)).toMatchObject([
    { body: 'waiting', attempt: 1, expiries: 1, crashes: 0 },
    { body: 'started', attempt: 2, expiries: 0, crashes: 0 },
  ])
})

test('a dead letter that cannot be stored leaves its message in the queue', async () => {
  const { name, database, queue, put, take } = await consumerOf(url)
  await put('a')
  const dead = deadLetter(name, (await take(1))[0])
  await expect(queue.settle([{ ...dead, letter: { ...dead.letter, topic: null } }])).rejects.toThrow('null')
  expect(await queue.depth()).toMatchObject({ inFlight: 1 })
  expect(await queue.settle([dead])).toEqual([])
  expect([await queue.depth(), (await lettersOf(database, name)).length]).toEqual([EMPTY, 1])
})

test.each([
  ['retry', 'firstDue', { ...EMPTY, delayed: 1 }, 0],
  ['dead-letter', 'COMMIT', EMPTY, 1],
])('a %s whose answer was lost can be repeated', async (kind, answer, depth, letters) => {
  const tap = await startTap(url)
  const { name, database, queue, put, take } = await consumerOf(tap.url)
  await put('a', 'b')
  const [first, second] = await take(2)
  const failed = kind === 'retry' ? { kind, message: second, delayMs: 60_000 } : deadLetter(name, second)
  const settlements = [{ kind: 'ack', message: first }, failed]
  // The first use describes the statement, and that answer comes before the commit.
  await queue.settle([])
  tap.loseAnswerWith = answer
  await expect(queue.settle(settlements)).rejects.toMatchObject({ code: 'E4001' })
  expect(await queue.depth()).toEqual(depth)
  expect(await queue.extend([first, second])).toEqual([])
  expect(await queue.settle(settlements)).toEqual([])
  expect([await queue.depth(), (await lettersOf(database, name)).length]).toEqual([depth, letters])
})

test('a claim whose answer was lost comes back when its lease ends', async () => {
  const tap = await startTap(url)
  const { put, receive, take } = await consumerOf(tap.url, { leaseMs: 500 })
  await put('the claimed body')
  tap.loseAnswerWith = 'the claimed body'
  await expect(receive()).rejects.toMatchObject({ code: 'E4001' })
  expect(await take(1)).toMatchObject([{ attempt: 1, expiries: 1 }])
})

test('a send that commits far behind the cursor is found, even with no notification', async () => {
  const { queue, put, take } = await consumerOf(url, { listen: false })
  await open(url).transaction(async (tx) => {
    await queue.send([{ body: 'early' }], tx)
    await tx.query('select pg_sleep(0.2)')
    await put('late')
    expect(bodies(await take(1))).toEqual(['late'])
  })
  expect(bodies(await take(1))).toEqual(['early'])
})

test('an idle consumer makes at most one query a second, and a delayed message is not early', async () => {
  const tap = await startTap(url)
  const { queue, receive } = await consumerOf(tap.url)
  await receive({ waitMs: 500 })
  const sentAt = Date.now()
  await queue.send([{ body: 'a', delayMs: 3_300 }])
  const before = tap.writes
  expect(bodies(await receive())).toEqual(['a'])
  const seconds = (Date.now() - sentAt) / 1000
  expect(seconds).toBeGreaterThanOrEqual(3.3)
  // Beside the polls: one claim after the send, and one when the message is due.
  expect(tap.writes - before).toBeLessThanOrEqual(Math.ceil(seconds) + 2)
})

test('senders notify only while a consumer idles, and a killed listener comes back', async () => {
  const own = await createDatabase()
  const sql = postgres(own)
  onTestFinished(() => sql.end())
  const heard = []
  await sql.listen('settleq', (payload) => heard.push(JSON.parse(payload)[0]))
  const sender = open(own)
  await sender.queue('nobody').send([{ body: 'a' }])
  const { name, receive } = await consumerOf(`${own}?application_name=consumer`)
  await receive({ waitMs: 200 })
  await sender.queue(name).send([{ body: 'a' }])
  await expect.poll(() => heard).toEqual([name])

  const listeners = () => sql`select pid from pg_stat_activity
    where datname = current_database() and application_name = 'consumer' and query like 'listen%'`
  const [{ pid }] = await listeners()
  await sql`select pg_terminate_backend(${pid})`
  await expect.poll(async () => (await listeners()).filter((row) => row.pid !== pid)).toHaveLength(1)
})

test('ids do not repeat when the queue is made anew', async () => {
  const own = await createDatabase()
  const ids = []
  for (let round = 0; round < 2; round++) {
    const { database, put, take } = await consumerOf(own, { name: 'events' })
    await put('a')
    ids.push((await take(1))[0].id)
    await database.query('drop schema settleq cascade')
  }
  expect(ids[0]).not.toBe(ids[1])
})

test('slow handlers in three services share the messages of one row', async () => {
  const { name, queue } = await consumerOf(url)
  const { promise: allBusy, resolve } = Promise.withResolvers()
  let running = 0
  const handle = () => (++running === 6 ? resolve() : allBusy)
  const services = await Promise.all([1, 2, 3].map(() => serve(url, name, handle, { concurrency: 2 })))
  await services[0].sendBatch(numbers(100).map(() => ({ topic: 'a' })))
  await allBusy
  await expect.poll(() => queue.depth()).toEqual(EMPTY)
  expect(running).toBe(100)
})
