import { describe, expect, onTestFinished, test } from 'vitest'
import { d1Database } from '../../src/d1/index.ts'
import { memoryDatabase } from '../../src/memory/database.ts'
import { insertDeadLetters, PostgresDeadLetters } from '../../src/postgres/dead-letters/index.ts'
import { letter, STORES, startD1 } from '../support/dead-letters.ts'

const DEAD = { statuses: ['dead'] }
const PAGE = { order: 'newest', limit: 50 }

test('a full memory store forgets resolved letters, and never an unresolved one', async () => {
  const store = memoryDatabase({ maxBytes: 25_000 }).deadLetters
  const large = () => letter({ body: 'x'.repeat(10_000) })
  await store.record([large(), large()])
  await expect(store.record([large()])).rejects.toMatchObject({ code: 'E4001', message: expect.stringMatching(/full/) })
  await store.claim(['2'], { token: 't', status: 'dead', ttlMs: 1000 })
  await store.mark(['2'], { token: 't', status: 'discarded' })
  await store.record([large()])
  expect((await store.get(['1', '2', '3'])).map(({ id }) => id)).toEqual(['1', '3'])
})

describe('Postgres', () => {
  async function open() {
    const { database, stop } = await STORES.postgres()
    onTestFinished(stop)
    return database
  }

  test("a queue's own letters are local, and roll back with its transaction", async () => {
    const executor = await open()
    const failing = executor.transaction(async (tx) => {
      await insertDeadLetters(tx, [letter()])
      throw new Error('rolled back')
    })
    await expect(failing).rejects.toThrow('rolled back')
    await executor.transaction((tx) => insertDeadLetters(tx, [letter()]))
    expect(await new PostgresDeadLetters(executor).get(['1', '2'])).toMatchObject([{ id: '2', local: true }])
  })

  test("a release leaves no claim behind, and clears a long-dead process's", async () => {
    const database = await open()
    const store = database.deadLetters
    await store.record([letter(), letter(), letter()])
    const ttls = { ours: 1_000, slow: -1_000, crashed: -2 * 86_400_000 }
    for (const [index, [token, ttlMs]] of Object.entries(ttls).entries()) {
      await store.claim([String(index + 1)], { token, status: 'dead', ttlMs })
    }
    await store.mark(['1'], { token: 'ours', status: 'replayed' })
    await store.release(['1'], 'ours')
    expect([...(await database.query('select token from settleq.dead_letter_claims'))]).toEqual([{ token: 'slow' }])
  })

  test('every read names now(), which keeps Hyperdrive from caching it', async () => {
    const executor = await open()
    const texts = []
    const store = new PostgresDeadLetters({ query: (text, values) => texts.push(text) && executor.query(text, values) })
    await Promise.all([store.find(DEAD, PAGE), store.get(['1']), store.summaries(['1']), store.lastId()])
    await Promise.all([store.count(DEAD), store.groups(DEAD, 1), store.timeline(DEAD, 60_000)])
    expect(texts.map((text) => text.includes('now()'))).toEqual(Array(7).fill(true))
  })
})

describe('D1', () => {
  async function open() {
    const { binding, stop } = await startD1()
    onTestFinished(stop)
    return binding
  }

  test('invocations that meet an empty database together all succeed', async () => {
    const binding = await open()
    await Promise.all(Array.from({ length: 5 }, () => d1Database(binding).deadLetters.record([letter()])))
    expect(await d1Database(binding).deadLetters.count(DEAD)).toBe(5)
  })

  test('a batch is one statement, and what a dashboard asks for reads few rows', async () => {
    const binding = await open()
    const metas = []
    const all = async (text, values) => {
      const result = await binding
        .prepare(text)
        .bind(...values)
        .all()
      metas.push(result.meta)
      return result
    }
    const watched = { prepare: (text) => ({ bind: (...values) => ({ all: () => all(text, values) }) }) }
    const store = d1Database(watched).deadLetters
    await d1Database(binding).deadLetters.record(Array.from({ length: 5000 }, () => letter()))

    await store.record(Array.from({ length: 100 }, () => letter({ error: { message: 'another' } })))
    expect(metas).toHaveLength(1)
    expect(metas[0].rows_written).toBeLessThanOrEqual(100 * 7 + 1)

    const ids = (await store.find(DEAD, PAGE)).map(({ id }) => id)
    const [{ event_id, body_hash, fingerprint }] = await store.get(ids)
    for (const filter of [{ event_id }, { body_hash }, { edited_hash: 'h' }, { fingerprint }, { ids }]) {
      await store.find({ statuses: ['dead', 'replayed'], queue: 'events', maxId: ids[0], ...filter }, PAGE)
    }
    await store.count({ ...DEAD, queue: 'events' })
    await store.groups({ ...DEAD, since: Date.now() - 3_600_000 }, 100)
    await store.timeline(DEAD, 60_000)
    await store.claim(ids, { token: 't', status: 'dead', ttlMs: 1000 })
    await store.mark(ids, { token: 't', status: 'replayed' })
    expect(metas.map(({ rows_read }) => rows_read).filter((rows) => rows > 1000)).toEqual([])
  })

  test('a missing binding is named', () => {
    expect(() => d1Database(undefined)).toThrow(/d1_databases/)
  })
})
