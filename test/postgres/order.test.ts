import { setImmediate } from 'node:timers/promises'
import { expect, test } from 'vitest'
import { indexableId } from '../../src/core/text.ts'
import { createDatabase } from '../support/database.ts'
import { bodies, consumerOf, deadLetter, EMPTY, numbers, open, serve } from './support.ts'

const url = await createDatabase()
const nothing = async ({ receive }) => expect(await receive({ waitMs: 150 })).toEqual([])

test('a key waits through a delay, a retry and an expiry, and moves on after a dead letter', async () => {
  const a = await consumerOf(url, { leaseMs: 300 })
  await a.queue.send([{ body: '1', key: 'k', delayMs: 200 }])
  await a.queue.send([{ body: '2', key: 'k' }])
  expect(bodies(await a.receive())).toEqual(['1'])
  const b = await consumerOf(url, { name: a.name })
  const [expired] = await b.receive()
  await b.queue.settle([{ kind: 'retry', message: expired, delayMs: 200 }])
  const retried = await b.receive()
  expect(retried).toMatchObject([{ body: '1', attempt: 2 }])
  await nothing(b)
  await b.queue.settle([deadLetter(a.name, retried[0])])
  expect(bodies(await b.receive())).toEqual(['2'])
})

test('an open transaction holds up no key, and its message never runs beside a later one', async () => {
  const consumer = await consumerOf(url)
  const { queue, take, ack } = consumer
  const [held] = await open(url).transaction(async (tx) => {
    await queue.send([{ body: 'slow', key: 'k' }], tx)
    await queue.send(numbers(3).map((body) => ({ body, key: 'k' })))
    await ack(await take(1))
    return take(1)
  })
  await nothing(consumer)
  await ack([held])
  expect(bodies(await consumer.receive())).toEqual(['slow'])
})

test('a long key is one key, whether sent by the library, by SQL or by a replay', async () => {
  const { name, database, queue, receive, ack } = await consumerOf(url)
  const key = '😀'.repeat(5_000)
  await queue.send([{ body: 'library', key }])
  await database.query("select settleq.send($1::text, 'sql', null, $2::text::jsonb)", [name, JSON.stringify({ key })])
  await queue.send([{ body: 'replay', key: indexableId(key) }])
  for (const expected of [{ body: 'library', key }, { body: expect.stringContaining('sql') }, { body: 'replay' }]) {
    const messages = await receive()
    expect(messages).toMatchObject([expected])
    await ack(messages)
  }
})

test('claims read none of what waits behind a hot key', async () => {
  const { name, database, queue, put, take } = await consumerOf(url)
  await queue.send(numbers(20_000).map((body) => ({ body, key: 'hot' })))
  await database.query(`select settleq.send($1::text, 'a', null, '{"key":"hot"}') from generate_series(1, 2500)`, [
    name,
  ])
  await put('other')
  expect(bodies(await take(2))).toEqual(['0', 'other'])
  const inSight = 'select 1 from settleq.messages where queue = $1::text and lease is null and not parked'
  expect(await database.query(inSight, [name])).toEqual([])
})

test('three services keep every key in order through failures, while senders do not wait for their sends', async () => {
  const { name, queue } = await consumerOf(url)
  const seen = new Map()
  const busy = new Set()
  const overlaps = []
  async function handle({ key, payload }, { attempt }) {
    if (busy.has(key)) overlaps.push(key)
    busy.add(key)
    await setImmediate()
    busy.delete(key)
    if (payload % 7 === 0 && attempt === 1) throw new Error('once')
    seen.set(key, [...(seen.get(key) ?? []), String(payload)])
  }
  const services = await Promise.all([1, 2, 3].map(() => serve(url, name, handle, { retry: { delay: 5 } })))
  const keys = numbers(12)
  await Promise.all(
    keys.map(async (key) => {
      const sends = []
      for (let payload = 0; payload < 40; payload++) {
        sends.push(services[key % 3].send({ topic: 'a', key, payload }))
        if (payload % 3 === 0) await setImmediate()
      }
      await Promise.all(sends)
    }),
  )
  await expect.poll(() => queue.depth()).toEqual(EMPTY)
  expect(overlaps).toEqual([])
  expect(Object.fromEntries(seen)).toEqual(Object.fromEntries(keys.map((key) => [key, numbers(40)])))
})
