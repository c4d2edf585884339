import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest'
import { letter, STORES } from '../support/dead-letters.ts'

const DEAD = { statuses: ['dead'] }
const ALL = { statuses: ['dead', 'replayed', 'discarded'] }
const T = Date.parse('2026-03-01T03:00:00Z')
const MINUTE = 60_000

describe.each(Object.keys(STORES))('%s store', (name) => {
  let opened
  let store
  beforeAll(async () => {
    opened = await STORES[name]()
  })
  beforeEach(async () => {
    store = await opened.empty()
  })
  afterAll(() => opened.stop())

  const idsOf = async (selection = DEAD, page = {}) =>
    (await store.find(selection, { order: 'oldest', limit: 1000, ...page })).map(({ id }) => id)
  const read = async (selection, page) => {
    const ids = await idsOf(selection, page)
    const letters = await store.get(ids)
    return ids.map((id) => letters.find((found) => found.id === id))
  }
  const names = async (selection, page) => (await read(selection, page)).map(({ message_id }) => message_id).join('')
  const claim = (ids, token, more) => store.claim(ids, { token, status: 'dead', ttlMs: 600_000, ...more })
  const resolve = async (ids, status, edit) => {
    await claim(ids, 'resolver')
    await store.mark(ids, { token: 'resolver', status, edit })
  }

  test('gives back every field as it was recorded', async () => {
    const letters = [
      letter({ key: 'k', attributes: { z: { DataType: 'String' }, a: [1, null, '\0'] } }),
      letter({ body: new Uint8Array([0, 255, 1]), reason: 'broker' }),
      letter({ body: '', error: null }),
      letter({ body: 'null', topic: '007', event_id: '1e3', key: 'true' }),
      letter({ body: { n: 1n }, error: new Error('outer', { cause: new Error('\0\ud800') }) }),
      letter({ body: `\uFEFF"\\u0000" '\r\n\t\u0001 é 😀 \uFFFF`, topic: '\0', event_id: 'x'.repeat(10_000) }),
      letter({ body: `${'['.repeat(60_000)}${']'.repeat(60_000)}` }),
      letter({ id: '界'.repeat(256), topic: '界'.repeat(300), event_id: '界'.repeat(256) }),
    ]
    await store.record(letters)
    const added = { id: expect.stringMatching(/^\d+$/), received_at: expect.stringMatching(/^20.+\.\d{3}Z$/) }
    const unresolved = { status: 'dead', resolved_at: null, edited_body: null, local: false }
    const stored = await read()
    expect(stored).toEqual(letters.map((fields) => ({ ...fields, ...added, ...unresolved })))
    const { body, edited_body, attributes, ...summary } = stored[0]
    expect(await store.summaries([summary.id, '999999999999999999'])).toEqual([summary])
    expect(await store.lastId()).toBe(stored.at(-1).id)
  })

  test('records a message once, and equal bodies apart', async () => {
    const [a, b] = ['a', 'b'].map((id) => letter({ id, body: 'same' }))
    await Promise.all([store.record([a, a, b]), store.record([a]), store.record([])])
    await store.record([{ ...a, queue: 'other' }])
    expect(await names()).toBe('aba')
    expect(await store.count(DEAD)).toBe(3)
  })

  test('never uses an id again', async () => {
    await store.record([letter()])
    const [first] = await idsOf()
    expect(await store.purge([first, '999999'])).toBe(1)
    await store.record([letter()])
    expect(Number((await idsOf())[0])).toBeGreaterThan(Number(first))
  })

  test('takes a full batch of the largest Cloudflare messages, and a thousand ids at once', async () => {
    await store.record(Array.from({ length: 30 }, () => letter({ body: 'é'.repeat(64_000) })))
    await store.record(Array.from({ length: 970 }, () => letter()))
    const refs = await store.find(DEAD, { order: 'oldest', limit: 1000 })
    expect(refs[0].bytes).toBeGreaterThan(64_000)
    expect(refs[999].bytes).toBeLessThan(2_000)
    await resolve(await idsOf(), 'discarded')
    expect(await store.count({ statuses: ['discarded'] })).toBe(1000)
    expect(await store.purge(await idsOf(ALL))).toBe(1000)
    expect(await store.groups(ALL, 10)).toEqual([])
  })

  test('selects by each field', async () => {
    const b = letter({ id: 'b', queue: 'mail', topic: 'mail.sent', reason: 'exhausted', key: 'Tenant-9' })
    const cause = { message: 'relation "users" refused', code: 'ECONNREFUSED', stack: 'at C:\\srv\\name.js' }
    await opened.recordAt(T, [letter({ id: 'a', body: `100% _sure_ Zoë ${'long '.repeat(30)}` })])
    await opened.recordAt(T + 1, [b])
    await opened.recordAt(T + 2, [letter({ id: 'c', error: { message: 'Gateway down', cause } })])
    const [idA, idB] = await idsOf()
    for (const [selection, expected] of [
      [{ queue: 'mail' }, 'b'],
      [{ topic: 'order.paid' }, 'ac'],
      [{ topic: 'order.paid', queue: 'mail' }, ''],
      [{ reason: 'exhausted' }, 'b'],
      [{ event_id: 'c' }, 'c'],
      [{ fingerprint: b.fingerprint }, 'b'],
      [{ body_hash: b.body_hash }, 'b'],
      [{ ids: [idB, idA] }, 'ab'],
      [{ ids: [] }, ''],
      [{ maxId: idB }, 'ab'],
      [{ since: T + 1 }, 'bc'],
      [{ until: T + 1 }, 'a'],
      [{ until: 0 }, ''],
      [{ text: 'GATEWAY' }, 'c'],
      [{ text: 'econnrefused' }, 'c'],
      [{ text: 'tenant-9' }, 'b'],
      [{ text: '%' }, 'a'],
      [{ text: 'relation "users"' }, 'c'],
      [{ text: 'C:\\srv' }, 'c'],
      [{ text: 'name' }, 'c'],
      [{ text: 'message' }, ''],
      [{ text: 'Cause' }, ''],
      [{ text: "' or ''='" }, ''],
      [{ text: `zoë ${'long '.repeat(30)}` }, 'a'],
    ]) {
      const label = JSON.stringify(selection)
      expect(await names({ ...DEAD, ...selection }), label).toBe(expected)
      expect(await store.count({ ...DEAD, ...selection }), label).toBe(expected.length)
    }
  })

  test('pages both ways through equal times and mixed statuses', async () => {
    await opened.recordAt(
      T,
      [...'abc'].map((id) => letter({ id })),
    )
    await opened.recordAt(
      T + 999,
      [...'defghijk'].map((id) => letter({ id })),
    )
    const ids = await idsOf()
    await resolve([ids[1], ids[4]], 'replayed')
    await resolve([ids[2]], 'discarded')
    for (const order of ['oldest', 'newest']) {
      const seen = []
      let page = []
      do {
        page = await store.find(ALL, { order, limit: 2, after: page.at(-1) })
        seen.push(...page.map(({ id }) => id))
      } while (page.length > 0)
      expect(seen).toEqual(order === 'oldest' ? ids : ids.toReversed())
    }
    expect(await names({ statuses: ['replayed', 'discarded'] })).toBe('bce')
    expect(await names(ALL, { order: 'newest', offset: 6, limit: 3 })).toBe('edc')
  })

  test('groups and counts over time, to the millisecond', async () => {
    const timeout = (n) => letter({ error: { message: `order ${n} timed out` }, topic: `t${n}` })
    await opened.recordAt(T + 10, [timeout(1), letter()])
    await opened.recordAt(T + MINUTE, [timeout(2)])
    await opened.recordAt(T + 5 * MINUTE + 10, [timeout(3), timeout(4)])
    const ids = await idsOf()
    await resolve([ids[4]], 'replayed')

    const groups = await store.groups(DEAD, 10)
    expect(groups.map(({ count }) => count)).toEqual([3, 1])
    expect(groups[0]).toEqual({
      group: timeout(9).fingerprint,
      error: 'order 3 timed out',
      count: 3,
      reason: 'permanent',
      queue: 'events',
      topic: 't3',
      first_seen: '2026-03-01T03:00:00.010Z',
      last_seen: '2026-03-01T03:05:00.010Z',
      latest_id: ids[3],
    })
    expect(await store.groups(ALL, 1)).toMatchObject([{ count: 4, latest_id: ids[4] }])
    expect(await store.groups({ ...DEAD, text: 'order 2' }, 10)).toMatchObject([{ count: 1, topic: 't2' }])
    expect(Object.fromEntries(await store.timeline(ALL, 5 * MINUTE))).toEqual({ [T]: 3, [T + 5 * MINUTE]: 2 })

    const edges = [T, T + 10, T + 11, T + MINUTE, T + 5 * MINUTE + 10, T + 5 * MINUTE + 11]
    const times = [T + 10, T + 10, T + MINUTE, T + 5 * MINUTE + 10]
    for (const [index, since] of edges.entries()) {
      for (const until of edges.slice(index)) {
        const expected = times.filter((time) => time >= since && time < until).length
        expect(await store.count({ ...DEAD, since, until }), `${since - T} to ${until - T}`).toBe(expected)
      }
    }
  })

  test('gives each letter to one of several claims', async () => {
    await store.record(Array.from({ length: 50 }, () => letter()))
    const ids = await idsOf()
    const claims = await Promise.all([claim(ids, 'a'), claim(ids.toReversed(), 'b'), claim(ids, 'c')])
    expect(claims.flat().sort()).toEqual(ids.toSorted())
  })

  test('lets only the holder renew, release or mark', async () => {
    await store.record([letter({ body: 'original' })])
    const ids = await idsOf()
    expect(await claim(ids, 'a')).toEqual(ids)
    await store.release(ids, 'b')
    await store.mark(ids, { token: 'b', status: 'discarded' })
    expect(await claim(ids, 'b')).toEqual([])
    expect(await claim(ids, 'a')).toEqual(ids)
    await store.release(ids, 'a')
    await resolve(ids, 'replayed', { body: 'edited', hash: 'h' })
    expect(await read({ ...ALL, edited_hash: 'h' })).toMatchObject([
      { status: 'replayed', body: 'original', edited_body: 'edited', resolved_at: expect.stringMatching(/Z$/) },
    ])
    expect(await claim(ids, 'a')).toEqual([])
  })

  test('ends a claim with the status that it was made for', async () => {
    await store.record([letter()])
    const ids = await idsOf()
    await resolve(ids, 'discarded')
    await store.mark(ids, { token: 'resolver', status: 'replayed' })
    expect(await claim(ids, 'undo', { status: 'discarded' })).toEqual(ids)
  })

  test('lets a claim run out, and then fences its holder', async () => {
    await store.record([letter()])
    const ids = await idsOf()
    await claim(ids, 'crashed', { ttlMs: 20 })
    await expect.poll(() => claim(ids, 'next')).toEqual(ids)
    await store.mark(ids, { token: 'crashed', status: 'replayed' })
    expect(await idsOf(DEAD)).toEqual(ids)
  })
})
