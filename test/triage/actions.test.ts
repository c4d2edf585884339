import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest'
import { ConsumerError } from '../../src/ports/index.ts'
import { serve } from '../http/client.ts'
import { letter, STORES } from '../support/dead-letters.ts'

const ALL_DEAD = { filter: { status: 'dead' } }

describe.each(Object.keys(STORES))('actions on the %s store', (name) => {
  let opened
  let app
  beforeAll(async () => {
    opened = await STORES[name]()
  })
  beforeEach(async () => {
    app = serve({ database: { kind: name, deadLetters: await opened.empty() } })
  })
  afterAll(() => opened.stop())

  const list = async (query = '') => (await app.call(`/internal/dead-letters?limit=1000&${query}`)).body.dead_letters
  const step = (action, request) => app.post(`/internal/dead-letters/${action}`, request)
  const bodies = () => app.events.sent.map(({ body }) => body).join('')
  async function seed(letters) {
    await app.store.record(letters)
    return (await list()).map(({ id }) => id).reverse()
  }
  const spell = (word, fields) => seed([...word].map((body) => letter({ body, ...fields })))
  async function run(action, request) {
    const total = { count: 0, refused: [] }
    let { cursor } = request
    do {
      const { status, body } = await step(action, { ...request, cursor })
      expect(status, JSON.stringify(body)).toBe(200)
      total.count += body.count
      total.refused.push(...body.refused)
      cursor = body.next_cursor
    } while (cursor)
    return total
  }

  test('a replay sends each exact body to its own queue, with its key and attributes', async () => {
    const bytes = new Uint8Array([0, 255])
    const attributes = { tenant: 'a' }
    await seed([
      letter({ body: '{ "n": 12345678901234567890 }\0', key: 'k', attributes }),
      letter({ body: bytes, queue: 'mail' }),
      letter({ body: { a: [1] } }),
    ])
    expect(await run('replay', ALL_DEAD)).toEqual({ count: 3, refused: [] })
    expect(app.events.sent).toEqual([
      { body: '{ "n": 12345678901234567890 }\0', key: 'k', attributes },
      { body: { a: [1] } },
    ])
    expect(app.mail.sent).toEqual([{ body: bytes }])
    expect(await list('status=replayed')).toHaveLength(3)
  })

  test('a letter is marked only once the queue has it', async () => {
    await spell('a')
    let during
    app.events.send = async (messages) => {
      during = await list()
      return app.events.accept(messages)
    }
    await run('replay', ALL_DEAD)
    expect(during).toMatchObject([{ status: 'dead' }])
  })

  test('letters that fail again during a replay are not replayed again', async () => {
    await spell('abcde')
    app.events.send = async (messages) => {
      await app.store.record(messages.map(({ body }) => letter({ body })))
      return app.events.accept(messages)
    }
    expect((await run('replay', { ...ALL_DEAD, limit: 2 })).count).toBe(5)
    expect(bodies()).toBe('abcde')
    expect(await list()).toHaveLength(5)
  })

  test('a dry run changes nothing, counts everything, and can pin the real run', async () => {
    await spell('abc')
    const { body } = await step('replay', { ...ALL_DEAD, limit: 2, dry_run: true })
    expect(body).toMatchObject({ count: 3, next_cursor: null })
    for (const action of ['discard', 'purge']) await step(action, { ...ALL_DEAD, dry_run: true })
    expect(bodies()).toBe('')
    expect(await spell('d')).toHaveLength(4)
    await run('replay', { ...ALL_DEAD, cursor: body.start_cursor })
    expect(bodies()).toBe('abc')
  })

  test("operators who replay together send each letter once, in its key's order", async () => {
    const word = 'abcdefghijklmnopqrstuvwxyz'
    await spell(word, { key: 'account' })
    const totals = await Promise.all([3, 5, 8].map((limit) => run('replay', { ...ALL_DEAD, limit })))
    expect(bodies()).toBe(word)
    expect(totals.reduce((sum, { count }) => sum + count, 0)).toBe(word.length)
  })

  test('a resumed replay waits for the claim of one that crashed', async () => {
    const ids = await spell('abc')
    await app.store.claim([ids[1]], { token: 'crashed', status: 'dead', ttlMs: 400 })
    expect((await run('replay', ALL_DEAD)).count).toBe(3)
    expect(bodies()).toBe('abc')
  })

  test('refused letters give their reasons and never hold up the rest', async () => {
    const ids = await seed([
      letter({ body: new Map() }),
      letter({ queue: 'gone' }),
      letter({ body: 'too long' }),
      letter({ body: 'rejected' }),
      letter({ body: 'z' }),
    ])
    app.events.refusal = ({ body }) => (body === 'too long' ? 'over the limit' : undefined)
    app.events.send = async (messages) =>
      messages[0].body === 'z' ? app.events.accept(messages) : [{ ok: false, error: ConsumerError.permanent('never') }]
    expect((await step('replay', { ids, dry_run: true })).body.count).toBe(2)
    const { count, refused } = await run('replay', { ...ALL_DEAD, limit: 1 })
    expect(count).toBe(1)
    expect(refused).toEqual(
      [/edited body/, /no queue "gone"/, /over the limit/, /never/].map((reason, index) => ({
        id: ids[index],
        reason: expect.stringMatching(reason),
      })),
    )
    expect((await run('discard', ALL_DEAD)).count).toBe(4)
  })

  test('a replay that the queue cuts short goes on where it stopped', async () => {
    await spell('abcd')
    let room = 2
    app.events.send = async (messages) =>
      messages.map((message) =>
        room-- > 0 ? app.events.sent.push(message) && { ok: true } : { ok: false, error: 'full' },
      )
    const { count, next_cursor: cursor } = (await step('replay', ALL_DEAD)).body
    expect(count).toBe(2)
    expect(await step('replay', { ...ALL_DEAD, cursor })).toMatchObject({
      status: 503,
      body: { error: { code: 'E1003' } },
    })
    room = 2
    expect((await step('replay', { ...ALL_DEAD, cursor })).body).toMatchObject({ count: 2, next_cursor: null })
    expect(bodies()).toBe('abcd')
  })

  test('a search reads a bounded stretch for each page, and its pages miss nothing', async () => {
    const stretch = (word) => [letter({ body: `rare ${word}` }), ...Array.from({ length: 2_600 }, () => letter())]
    for (const [index, word] of [...'abc'].entries()) await opened.recordAt(1_000 + index, stretch(word))
    const pages = []
    let cursor = ''
    do {
      const { body } = await app.call(`/internal/dead-letters?q=rare&cursor=${cursor}`)
      pages.push(body.dead_letters.map(({ body }) => body))
      cursor = body.next_cursor
    } while (cursor)
    expect(pages).toEqual([['rare c', 'rare b'], ['rare a']])
  })

  test('steps and pages are bounded in bytes', async () => {
    await app.store.record(Array.from({ length: 6 }, () => letter({ body: 'x'.repeat(900_000) })))
    const page = (await app.call('/internal/dead-letters')).body
    expect(page.dead_letters).toHaveLength(4)
    expect(await list(`cursor=${page.next_cursor}`)).toHaveLength(2)
    expect((await list('brief=true')).map((row) => 'body' in row)).toEqual(Array(6).fill(false))
    expect((await step('replay', ALL_DEAD)).body).toMatchObject({ count: 4, next_cursor: expect.any(String) })
  })

  test('an edit keeps the original, and the history leads back through it', async () => {
    const fail = async (body, message) => (await seed([letter({ body, error: { message } })])).at(-1)
    await run('replay', { ids: [await fail('wrong', 'first')] })
    const edited = await fail('wrong', 'second')
    await run('replay', { ids: [edited], body: 'right' })
    await app.store.record([letter({ body: 'right', queue: 'mail' })])
    const latest = await fail('right', 'third')
    expect(bodies()).toBe('wrongright')

    const show = async (id) => (await app.call(`/internal/dead-letters/${id}`)).body
    expect(await show(edited)).toMatchObject({ body: 'wrong', edited_body: 'right', history: [{ error: 'first' }] })
    expect(await show(latest)).toMatchObject({ error: 'third', history: [{ error: 'second' }, { error: 'first' }] })
  })

  test('an id that cannot be taken is told why, and a discard can be undone', async () => {
    const [a, b] = await spell('ab')
    await run('discard', { ids: [a] })
    expect(await run('replay', { ids: [a, b, b, 999999] })).toEqual({
      count: 1,
      refused: expect.arrayContaining([
        { id: a, reason: 'It was already discarded.' },
        { id: '999999', reason: 'There is no such dead letter.' },
      ]),
    })
    await run('replay', { filter: { status: 'discarded' } })
    expect(bodies()).toBe('ba')
  })

  test('a purge takes only resolved letters unless it is asked', async () => {
    await opened.recordAt(Date.parse('2020-01-01'), [letter({ body: 'a' }), letter({ body: 'b' })])
    const [a, b, c] = await spell('c')
    await run('discard', { ids: [a, c] })
    const left = async () => (await list('status=all')).map(({ body }) => body).join('')
    expect((await run('purge', { filter: { until: '2021-01-01' } })).count).toBe(1)
    expect(await run('purge', { ids: [b] })).toMatchObject({ count: 0, refused: [{ id: b }] })
    expect(await left()).toBe('cb')
    await run('purge', { filter: { status: 'dead' } })
    expect(await left()).toBe('c')
  })
})
