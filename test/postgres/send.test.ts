import { sql as drizzleSql } from 'drizzle-orm'
import { drizzle } from 'drizzle-orm/postgres-js'
import * as fc from 'fast-check'
import pg from 'pg'
import postgres from 'postgres'
import { createService } from 'settleq/native'
import { afterAll, expect, onTestFinished, test } from 'vitest'
import { indexableId } from '../../src/core/text.ts'
import { createDatabase } from '../support/database.ts'
import { bodies, consumerOf, EMPTY, numbers, open } from './support.ts'

const url = await createDatabase()
const plain = postgres(url)
const wrapped = postgres(url, { transform: postgres.camel })
const orm = drizzle(wrapped)
const pool = new pg.Pool({ connectionString: url })
afterAll(() => Promise.all([plain.end(), wrapped.end(), pool.end()]))

async function producerAndConsumer() {
  const consumer = await consumerOf(url)
  return { ...consumer, service: createService({ database: consumer.database, queues: [{ name: consumer.name }] }) }
}

async function withNodePostgres(run) {
  const client = await pool.connect()
  try {
    await client.query('begin')
    await run(client)
    await client.query('commit')
  } finally {
    await client.query('rollback')
    client.release()
  }
}

const event = { event_id: 'e', topic: 'a', payload: { some_field: 'é"\\' } }
const viaLibrary = (begin) => (service, _name, then) =>
  begin(async (tx) => {
    expect(await service.send(event, { tx, unique: true })).toEqual({ event_id: 'e', duplicate: false })
    expect(await service.send(event, { tx, unique: true })).toEqual({ event_id: 'e', duplicate: true })
    await service.send({ topic: 'b' }, { tx })
    await then()
  })

test.each([
  ['postgres', viaLibrary((run) => plain.begin(run))],
  ['a postgres client that Drizzle wraps', viaLibrary((run) => wrapped.begin(run))],
  ['node-postgres', viaLibrary(withNodePostgres)],
  [
    'Drizzle and the SQL function',
    (_service, name, then) =>
      orm.transaction(async (tx) => {
        const payload = JSON.stringify(event.payload)
        await tx.execute(drizzleSql`select settleq.send(${name}, 'a', ${payload}::text::jsonb, '{"event_id":"e"}')`)
        await tx.execute(drizzleSql`select settleq.send(${name}, 'b')`)
        await then()
      }),
  ],
])('a send with %s commits and rolls back with its transaction', async (_, transact) => {
  const { service, name, queue, take } = await producerAndConsumer()
  await expect(transact(service, name, () => Promise.reject(new Error('undo')))).rejects.toThrow('undo')
  await transact(service, name, async () => expect(await queue.depth()).toEqual(EMPTY))
  expect(await queue.depth()).toMatchObject({ ready: 2 })
  expect(bodies(await take(2)).map((body) => JSON.parse(body))).toMatchObject([event, { topic: 'b' }])
})

test("an ORM's own transaction is refused with the way to do it", async () => {
  const { service } = await producerAndConsumer()
  await expect(orm.transaction((tx) => service.send(event, { tx }))).rejects.toThrow('call settleq.send in SQL')
})

test('settleq.send takes every option, and keeps big integers', async () => {
  const { name, queue, service, take } = await producerAndConsumer()
  const send = async (options) =>
    (await plain`select settleq.send(${name}, 'a', '12345678901234567890123', ${options}) as id`)[0].id
  expect(await send({ event_id: 'e', key: 'k', unique: true, meta: { a: null }, delay: null })).toBe('e')
  expect(await send({ event_id: 'e', unique: true })).toBeNull()
  expect(await service.send(event, { unique: true })).toMatchObject({ duplicate: true })
  expect([await send({ delay: '2m 30s' }), await send({ delay: 60_000 })]).toEqual([
    expect.any(String),
    expect.any(String),
  ])
  expect(await queue.depth()).toMatchObject({ ready: 1, delayed: 2 })
  const [message] = await take(1)
  expect(message).toMatchObject({ key: 'k', body: expect.stringContaining('12345678901234567890123') })
  expect(JSON.parse(message.body)).toMatchObject({
    meta: { a: null },
    occurred_at: expect.stringMatching(/T.*\.\d{3}Z$/),
  })
})

test.each([
  ['a', 'b', { dealy: 1 }, 'dealy'],
  ['a', 'b', { key: 5 }, 'key'],
  ['a', 'b', { event_id: '' }, 'event_id'],
  ['a', 'b', { delay: -1 }, 'negative'],
  ['a', 'b', { delay: '1001 years' }, '1,000 years'],
  ['a', 'b', '{}', 'JSON object'],
  ['a', '', {}, 'topic'],
  [null, 'b', {}, 'queue'],
])('settleq.send refuses %j, %j, %j', async (queue, topic, options, cause) => {
  await open(url).migrate()
  await expect(plain`select settleq.send(${queue}, ${topic}, '1', ${options})`).rejects.toThrow(cause)
})

test('SQL and the library index any key alike', async () => {
  const database = open(url)
  const letters = fc.constantFrom('a', 'é', '😀', '"', '\\', '\n', '\x01', '\x7f', '\u2028', '/')
  const keys = await fc.sample(fc.string({ unit: letters, minLength: 215, maxLength: 270 }), { seed: 1, numRuns: 200 })
  const rows = await database.query('select settleq.indexable(key) as key from unnest($1::text[]) key', [keys])
  expect(rows.map(({ key }) => key)).toEqual(keys.map(indexableId))
})

test('of senders that race with the same unique events, one stores each; it can be sent again once handled', async () => {
  const { name, queue, take, ack } = await consumerOf(url)
  const messages = numbers(300).map((id) => ({
    body: id,
    unique: true,
    envelope: { event_id: id.padEnd(3_000, '\0') },
  }))
  const orders = [messages, messages.toReversed(), messages]
  const results = (await Promise.all(orders.map((order) => open(url).queue(name).send(order)))).flat()
  expect(results.every(({ ok }) => ok)).toBe(true)
  expect(results.filter(({ duplicate }) => !duplicate)).toHaveLength(300)
  const [retried, ...rest] = await take(300)
  await Promise.all([queue.settle([{ kind: 'retry', message: retried, delayMs: 60_000 }]), ack(rest)])
  const again = await queue.send(messages)
  expect(messages.filter((_, index) => again[index].duplicate).map(({ body }) => body)).toEqual([retried.body])
})

test('calls made together share a row, and one bad message fails alone', async () => {
  const { database, put, take } = await consumerOf(await createDatabase())
  // A data exception, for any row that holds the one body.
  await database.query("alter table settleq.messages add check (1 / (strpos(bodies, '😀') = 0)::integer = 1)")
  await Promise.all(numbers(32).map((body) => put(body)))
  expect(await database.query('select size from settleq.messages')).toEqual([{ size: 32 }])
  await take(32)

  const results = (await Promise.all(['a', 'b', '😀', 'c', new Map(), 'd'].map((body) => put(body)))).flat()
  expect(results.map(({ ok, error }) => ok || error.kind)).toEqual([true, true, 'permanent', true, 'permanent', true])
  expect(bodies(await take(4))).toEqual(['a', 'b', 'c', 'd'])
})

test('a batch too large for one statement arrives whole and in order', async () => {
  const { put, take } = await consumerOf(url)
  const sent = numbers(900).map((n) => n.padEnd(10_000, 'é'))
  await put(...sent)
  expect(bodies(await take(900)).map((body, index) => body === sent[index])).not.toContain(false)
})

test('a unique send that waits for an open transaction holds up no other send', async () => {
  const { service } = await producerAndConsumer()
  let waiting
  onTestFinished(() => waiting)
  await plain.begin(async (tx) => {
    await service.send(event, { tx, unique: true })
    waiting = service.send(event, { unique: true })
    await Promise.all([service.send({ topic: 'b' }), service.send({ topic: 'c', key: 'k' })])
  })
  expect(await waiting).toMatchObject({ duplicate: true })
})
