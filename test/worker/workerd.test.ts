import postgres from 'postgres'
import { postgresDatabase } from 'settleq/postgres'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { createDatabase } from '../support/database.ts'
import { startWorker } from '../support/workerd.ts'
import { event } from './stand-ins.ts'

let worker: Awaited<ReturnType<typeof startWorker>>
let sql: postgres.Sql

beforeAll(async () => {
  const url = await createDatabase()
  sql = postgres(url, { max: 1, onnotice() {} })
  const database = postgresDatabase(url)
  await database.migrate().finally(() => database.close())
  await sql`create table effects (event_id text, note text, backend int default pg_backend_pid())`
  worker = await startWorker({
    store: url,
    vars: { ADMIN_TOKEN: 'secret' },
    batchTimeout: 0,
    edit(config) {
      config.main = 'test/worker/fixtures/scripted.ts'
      config.compatibility_flags.push('service_binding_extra_handlers')
      config.services = [{ binding: 'SELF', service: config.name }]
    },
  })
})

afterAll(() => Promise.all([worker?.stop(), sql?.end()]))

const runs = async (id) => (await worker.call('/state', {})).runs[id]
const effects = (note) => sql`select * from effects where note = ${note}`

/** The letters that match, once there are exactly that many. */
async function letters(filter, count = 1) {
  const list = async () => (await worker.call(`/internal/dead-letters?${new URLSearchParams(filter)}`)).dead_letters
  await expect.poll(list).toHaveLength(count)
  return list()
}

describe('connections', () => {
  test('twenty overlapping batches write twenty rows, each on a connection of its own that is then closed', async () => {
    const bodies = () => [event({ topic: 'write', payload: { note: 'overlap', sleepMs: 100 } })]
    const results = await Promise.all(Array.from({ length: 20 }, () => worker.call('/deliver', { bodies: bodies() })))
    expect(results).toMatchObject(Array(20).fill({ outcome: 'ok', explicitAcks: [expect.any(String)] }))
    const backends = (await effects('overlap')).map(({ backend }) => backend)
    expect([backends.length, new Set(backends).size]).toEqual([20, 20])
    const others = () =>
      sql`select 1 from pg_stat_activity where datname = current_database() and backend_type = 'client backend' and pid <> pg_backend_pid()`
    await expect.poll(others).toHaveLength(0)
    expect((await worker.call('/state', {})).rejections).toEqual([])
  })

  test('transactional rolls a failure back, and acks a duplicate without running it', async () => {
    const sent = { event_id: 'once', topic: 'write', payload: { note: 'once', failures: 1 } }
    await worker.call('/send', [sent])
    await expect.poll(() => effects('once')).toHaveLength(1)
    expect((await worker.call('/deliver', { bodies: [sent, sent] })).explicitAcks).toHaveLength(2)
    expect(await effects('once')).toHaveLength(1)
  })
})

describe('marks', () => {
  test('a batch from an unknown queue is retried, and the log says why', async () => {
    const result = await worker.call('/deliver', { queue: 'stray', bodies: [event({ topic: 'ok' })] })
    expect(result).toMatchObject({ explicitAcks: [], retryMessages: [{ delaySeconds: expect.any(Number) }] })
    await expect.poll(() => worker.logs().join('\n')).toMatch(/no consumers for queue \\"stray\\"/)
  })

  test('nine good bodies run once beside a bad one', async () => {
    const ids = Array.from({ length: 9 }, (_, i) => `good ${i}`)
    const bodies = ids.map((event_id) => event({ event_id, topic: 'ok' })).toSpliced(4, 0, '{"cut short')
    expect((await worker.call('/deliver', { bodies })).explicitAcks).toHaveLength(10)
    expect(await letters({ q: 'cut short' })).toMatchObject([{ reason: 'undecodable', body: '{"cut short' }])
    expect(await Promise.all(ids.map(runs))).toEqual(Array(9).fill([1]))
  })

  test('a hook has ended by the time its invocation has', async () => {
    await worker.call('/deliver', { bodies: [event({ event_id: 'hooked', topic: 'refuse' })] })
    expect(await runs('hook hooked')).toEqual(['ended'])
  })

  test('a snooze waits, keeps its id, and uses no attempt', async () => {
    await worker.call('/send', [{ event_id: 'sleepy', topic: 'snooze' }])
    await expect.poll(() => runs('sleepy')).toHaveLength(3)
    const [first, , third] = await runs('sleepy')
    expect(third.at - first.at).toBeGreaterThan(1_900)
    expect(third.id).toBe(first.id)
    await letters({ event_id: 'sleepy' }, 0)
  })

  test("a handler's result is emitted to a binding", async () => {
    await worker.call('/send', [{ topic: 'emit' }])
    await expect.poll(() => effects('emitted')).toHaveLength(1)
  })
})

describe('failures', () => {
  test.each([
    ['circular', 'round and round'],
    ['bigint', '{"amount":"10n"}'],
    ['string', 'just text'],
    ['null', 'null'],
    ['empty', 'TypeError: no message'],
    ['nul', 'a\ufffdb\ufffdc'],
  ])('a thrown value (%s) makes a readable letter', async (payload, error) => {
    await worker.call('/send', [{ event_id: `thrown ${payload}`, topic: 'throw', payload }])
    expect(await letters({ event_id: `thrown ${payload}` })).toMatchObject([{ error, reason: 'exhausted' }])
  })

  test('a code and a cause are in the row and in the log', async () => {
    await worker.call('/send', [{ event_id: 'nested', topic: 'throw', payload: 'nested' }])
    const error_detail = { code: 'E_OUTER', cause: { message: 'inner' } }
    expect(await letters({ event_id: 'nested' })).toMatchObject([{ error_detail }])
    await expect.poll(() => worker.logs().join('\n')).toMatch(/"E_OUTER".*"inner"/)
  })

  test("in a minified bundle a permanent error takes one attempt, and keeps the user's words", async () => {
    await worker.call('/send', [{ event_id: 'minified', topic: 'refuse' }])
    const row = { reason: 'permanent', attempts: 1, error: 'no such account' }
    expect(await letters({ event_id: 'minified' })).toMatchObject([row])
  })

  test('a timeout aborts the signal, and the late rejection changes nothing', async () => {
    await worker.call('/send', [{ event_id: 'slow', topic: 'slow' }])
    expect(await letters({ event_id: 'slow' })).toMatchObject([{ error_detail: { code: 'E2003' } }])
    expect(await worker.call('/state', {})).toMatchObject({ runs: { slow: ['aborted'] }, rejections: [] })
  })

  test.each([
    [
      'NUL and a lone surrogate in the id',
      event({ event_id: 'odd\0\ud800', topic: 'refuse', payload: 'mark-a' }),
      'mark-a',
    ],
    ['NUL and a lone surrogate in the topic', event({ topic: 'odd\0\ud800', payload: 'mark-b' }), 'mark-b'],
    ['an id of 10 KB', event({ event_id: 'i'.repeat(10_000), topic: 'refuse', payload: 'mark-c' }), 'mark-c'],
    [
      '50,000 levels',
      `{"event_id":"mark-d","topic":"refuse","payload":${'['.repeat(50_000)}${']'.repeat(50_000)}}`,
      'mark-d',
    ],
    ['127,700 bytes', event({ event_id: 'mark-e', topic: 'refuse' }).padEnd(127_700), 'mark-e'],
  ])('a body with %s is recorded exactly, with its own reason', async (_, body, q) => {
    await worker.call('/send-as', { body, contentType: 'text' })
    expect(await letters({ q })).toMatchObject([{ body, reason: expect.stringMatching(/permanent|unroutable/) }])
  })

  test('v8 bodies with a BigInt, a Map and a cycle are recorded readably beside a good one', async () => {
    await worker.call('/send-v8', { event_id: 'beside v8', topic: 'ok' })
    const bodies = async () =>
      (await sql`select body from settleq.dead_letters where content_type = 'v8'`).map((row) => row.body)
    await expect
      .poll(async () => (await bodies()).sort())
      .toEqual(['{"Map":[["a",1]]}', '{"n":"1n"}', '{"self":"[Circular]","cause":"[Circular]"}'])
    expect(await runs('beside v8')).toEqual([1])
  })
})

describe('sending', () => {
  test('250 multibyte bodies of 10 KB in one sendBatch all arrive', async () => {
    const ids = Array.from({ length: 250 }, (_, i) => `wide ${i}`)
    await worker.call(
      '/send',
      ids.map((event_id) => ({ event_id, topic: 'ok', payload: '€'.repeat(3_333) })),
    )
    const arrived = async () =>
      Object.keys((await worker.call('/state', {})).runs).filter((id) => id.startsWith('wide'))
    await expect.poll(arrived).toHaveLength(250)
  })

  test('one body over the limit is refused, naming it', async () => {
    const refusal = await worker.call('/send', [{ topic: 'ok', payload: 'x'.repeat(128_000) }])
    expect(refusal).toEqual({ code: 'E1002', message: expect.stringContaining('127800') })
  })

  test.each([
    ['text', '\ufefftext', { body: '\ufefftext' }],
    ['json', 'a\0b', { body: btoa('a\0b'), body_encoding: 'base64', content_type: 'text' }],
    ['json', 'a\ud800', { body: '"a\\ud800"' }],
    ['bytes', [255, 0, 1], { body: '/wAB', body_encoding: 'base64' }],
    ['bytes', [104, 105], { body: 'hi', body_encoding: 'utf8' }],
    ['json', { b: [1], a: null }, { body: '{"b":[1],"a":null}' }],
  ])('a replay of %s %j comes back as the same body of the same type', async (contentType, body, stored) => {
    const filter = { reason: 'undecodable', since: new Date().toISOString() }
    await worker.call('/send-as', { body, contentType })
    const [first] = await letters(filter)
    expect(first).toMatchObject({ content_type: contentType, ...stored })
    expect(await worker.call('/internal/dead-letters/replay', { ids: [first.id] })).toMatchObject({ count: 1 })
    const [second] = await letters(filter)
    expect(second).toMatchObject({ content_type: contentType, ...stored, attempts: 1 })
    expect(second.id).not.toBe(first.id)
  })
})

test('100 permanent failures are stored by one insert', async () => {
  const bodies = Array.from({ length: 100 }, (_, i) => event({ event_id: `hundred ${i}`, topic: 'refuse' }))
  await worker.call('/deliver', { bodies })
  const inserts = () =>
    sql`select count(*)::int from settleq.dead_letters where event_id like 'hundred%' group by xmin::text`
  await expect.poll(async () => [...(await inserts())]).toEqual([{ count: 100 }])
})
