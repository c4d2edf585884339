import { expect, test } from 'vitest'
import { serve } from '../http/client.ts'
import { letter } from '../support/dead-letters.ts'

const refusal = (message) => ({
  status: 400,
  body: { error: { code: 'E5001', message: expect.stringMatching(message) } },
})

test.each([
  [{}, /either ids or filter/],
  [{ ids: ['1'], filter: { status: 'dead' } }, /either ids or filter/],
  [{ filter: {} }, /may not be empty/],
  [{ filter: [] }, /filter/],
  [{ filter: null }, /filter must be a JSON object/],
  [{ filter: { topik: 'a' } }, /filter.topik is not a known field/],
  [{ filter: { status: 'dead', constructor: 'a' } }, /not a known field/],
  [{ filter: { status: 'dead', topic: '' } }, /filter.topic may not be empty/],
  [{ filter: { status: 'dead', group: null } }, /filter.group must be a string/],
  [{ filter: { status: 'dead', q: ' ' } }, /blank/],
  [{ filter: { status: 'dead' }, dryrun: true }, /dryrun is not a known field/],
  [{ filter: { status: 'dead' }, dry_run: 'true' }, /dry_run must be true or false/],
  [{ filter: { status: 'dead' }, cursor: 'abc' }, /cursor/],
  [{ filter: { status: 'dead' }, body: 'x' }, /exactly one id/],
  [{ ids: [] }, /ids must be a list/],
  [{ ids: Array(1001).fill('1') }, /ids must be a list/],
  [{ ids: ['1\0'] }, /ids.0 must be the id/],
  [{ ids: [1.5] }, /ids.0 must be the id/],
  [{ ids: ['1'], body: '\0' }, /body may not hold NUL/],
  ['', /not JSON/],
  ['null', /must be a JSON object/],
])('the action %j is refused and changes nothing', async (request, message) => {
  const { store, post } = serve()
  await store.record([letter()])
  for (const action of ['replay', 'discard', 'purge']) {
    expect(await post(`/internal/dead-letters/${action}`, request)).toMatchObject(refusal(message))
  }
  expect(await store.count({ statuses: ['dead'] })).toBe(1)
})

test('an action takes nothing from the query, and no cursor of another request', async () => {
  const { store, post } = serve()
  await store.record([letter(), letter()])
  const request = { filter: { queue: 'events' }, limit: 1 }
  expect(await post('/internal/dead-letters/discard?dry_run=true', request)).toMatchObject(refusal(/query/))
  const cursor = (await post('/internal/dead-letters/discard', request)).body.next_cursor
  expect(await post('/internal/dead-letters/replay', { ...request, cursor })).toMatchObject(refusal(/cursor/))
  const wider = { filter: { status: 'dead' }, cursor }
  expect(await post('/internal/dead-letters/discard', wider)).toMatchObject(refusal(/cursor/))
  expect(await post('/internal/dead-letters/replay', { filter: { status: 'all' } })).toMatchObject(refusal(/status/))
})

test('an edited body may be given as JSON, and keeps its digits', async () => {
  const { store, post, events } = serve()
  await store.record([letter()])
  await post('/internal/dead-letters/replay', '{"ids":[1],"body":{"n":12345678901234567890}}')
  expect(events.sent).toEqual([{ body: '{"n":12345678901234567890}' }])
})

test('an edited body that is nested too deeply is refused', async () => {
  const request = `{"ids":[1],"body":${'['.repeat(50_000)}${']'.repeat(50_000)}}`
  expect(await serve().post('/internal/dead-letters/replay', request)).toMatchObject(refusal(/nested too deeply/))
})

test("a Postgres queue's letter never goes to a broker's queue of the same name", async () => {
  const { store, post, events } = serve()
  await store.record([{ ...letter(), local: true }])
  const replay = async () => (await post('/internal/dead-letters/replay', { ids: [1] })).body
  expect(await replay()).toMatchObject({ count: 0, refused: [{ reason: expect.stringMatching(/Postgres queue/) }] })
  events.database = { kind: 'postgres' }
  expect(await replay()).toMatchObject({ count: 1 })
})

test.each([
  ['?topik=a', /topik is not a known field/],
  ['?topic=a&topic=b', /only once/],
  ['?topic=%00', /topic may not hold NUL/],
  ['?limit=0', /limit must be an integer from 1 to 1000/],
  ['?limit=1001', /limit must be/],
  ['?reason=bad', /reason must be one of permanent/],
  ['?since=yesterday', /since must be an ISO 8601/],
  ['?since=2027-02-31', /since must be/],
  ['?until=2027-01-01T03:00', /with its zone/],
  ['?since=2027-01-02&until=2027-01-01', /since may not be after until/],
  ['?cursor=1%00', /cursor/],
  ['?cursor=1-99999999999999999999', /cursor/],
  ['/groups?cursor=1-1', /not a known field/],
  ['/timeline?split=1,2,3,4,5,6,7,8,9', /at most 8/],
  ['/abc', /id must be/],
  ['/%00', /id must be/],
  ['/99999999999999999999', /id must be/],
])('the query %s is refused', async (query, message) => {
  expect(await serve().call(`/internal/dead-letters${query}`)).toMatchObject(refusal(message))
})
