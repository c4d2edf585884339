import { expect, test, vi } from 'vitest'
import { serve } from '../http/client.ts'
import { letter, STORES } from '../support/dead-letters.ts'

async function open() {
  const { empty, recordAt } = await STORES.memory()
  const app = serve({ database: { kind: 'memory', deadLetters: await empty() } })
  return { ...app, recordAt, get: async (path) => (await app.call(`/internal/dead-letters${path}`)).body }
}

test('pages run newest first, undisturbed by new letters', async () => {
  const { store, get } = await open()
  await store.record([...'abcd'].map((body) => letter({ body })))
  const first = await get('?limit=2&topic=')
  await store.record([letter()])
  const second = await get(`?limit=2&cursor=${first.next_cursor}`)
  expect([...first.dead_letters, ...second.dead_letters].map(({ body }) => body).join('')).toBe('dcba')
  expect(second.next_cursor).toBeNull()
})

test('an event id that was shortened for its index is found by its full text', async () => {
  const { store, get } = await open()
  const event_id = 'x'.repeat(1000)
  await store.record([letter({ event_id }), letter({ event_id: `${event_id}y` })])
  expect((await get(`?event_id=${event_id}`)).dead_letters).toMatchObject([{ id: '1' }])
})

test('groups join failures that differ in their numbers, and total those beyond the limit', async () => {
  const { store, get } = await open()
  await store.record(
    ['order 1 is late', 'order 22 is late', 'no VAT id'].map((message) => letter({ error: { message } })),
  )
  expect(await get('/groups')).toMatchObject({ groups: [{ count: 2 }, { count: 1 }], total: 3 })
  expect(await get('/groups?limit=1')).toMatchObject({ groups: [{ error: 'order 22 is late' }], total: 3 })
})

test('a timeline has every bucket, and counts the groups named apart', async () => {
  const { recordAt, get } = await open()
  expect((await get('/timeline')).buckets).toEqual([])
  const late = letter({ error: { message: 'late' } })
  await recordAt(Date.parse('2026-03-01T03:00:30Z'), [letter(), late])
  await recordAt(Date.parse('2026-03-01T03:02:00Z'), [letter()])
  expect(await get(`/timeline?until=2026-03-01T03:03Z&split=${late.fingerprint}`)).toEqual({
    bucket_ms: 60_000,
    buckets: [
      { start: '2026-03-01T03:00:00.000Z', count: 2, groups: { [late.fingerprint]: 1 } },
      { start: '2026-03-01T03:01:00.000Z', count: 0, groups: { [late.fingerprint]: 0 } },
      { start: '2026-03-01T03:02:00.000Z', count: 1, groups: { [late.fingerprint]: 0 } },
    ],
  })
  for (const query of ['', '?since=0001-01-01&until=9999-01-01']) {
    const { buckets } = await get(`/timeline${query}`)
    expect(buckets.length).toBeLessThanOrEqual(120)
    expect(buckets.reduce((sum, { count }) => sum + count, 0)).toBe(3)
  }
})

test('a history is bounded, and an unknown id is 404', async () => {
  const { store, get } = await open()
  await store.record(Array.from({ length: 30 }, () => letter({ body: 'same' })))
  expect((await get('/30')).history.map(({ id }) => Number(id))).toEqual(Array.from({ length: 20 }, (_, n) => 29 - n))
  expect(await get('/31')).toMatchObject({ error: { code: 'E5003' } })
})

test('a long chain of edits stays within the 50 queries that D1 allows', async () => {
  const { store, get, post } = await open()
  for (let id = 1; id <= 20; id++) {
    await store.record([letter({ body: `edit ${id}` })])
    await post('/internal/dead-letters/replay', { ids: [id], body: `edit ${id + 1}` })
  }
  const reads = ['find', 'get', 'summaries'].map((method) => vi.spyOn(store, method))
  expect((await get('/20')).history).toHaveLength(8)
  expect(reads.flatMap(({ mock }) => mock.calls).length).toBeLessThanOrEqual(50)
})

test('a brief page of long errors ends at its bytes too', async () => {
  const { store, get } = await open()
  const failure = (depth) => depth && { message: 'm', stack: 'at x '.repeat(1_600), cause: failure(depth - 1) }
  await store.record(Array.from({ length: 100 }, () => letter({ error: failure(8) })))
  expect(JSON.stringify(await get('?brief=true&limit=100')).length).toBeLessThan(4_100_000)
})
