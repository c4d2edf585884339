import { expect, test } from 'vitest'
import { probe } from '../client.ts'

const NO_LETTER = { filter: { event_id: 'no-such-event' } }

export const TEST_ROUTES = [
  ['/internal/inject-event', { json: probe() }],
  ['/internal/probes/queue-raw', { body: JSON.stringify(probe()) }],
]

export const ADMIN_ROUTES = [
  ...['info', 'stats', 'metrics', 'dead-letters', 'dead-letters/groups', 'dead-letters/timeline'].map((path) => [
    `/internal/${path}`,
  ]),
  ...['replay', 'discard', 'purge'].map((action) => [`/internal/dead-letters/${action}`, { json: NO_LETTER }]),
]

export const GUARDED_ROUTES = [...TEST_ROUTES, ...ADMIN_ROUTES, ['/internal/dead-letters/1'], ['/activity']]

export async function expectStatus(app, routes, status, extra = {}) {
  for (const [path, options] of routes) {
    expect((await app.request(path, { ...options, ...extra })).status, path).toBe(status)
  }
}

export function gates({ app, token }) {
  test('a wrong or missing token gets 401', async () => {
    for (const bearer of [null, '', 'wrong', `${token}x`, token.slice(0, -1)]) {
      await expectStatus(app, GUARDED_ROUTES, 401, { bearer })
    }
    const { body } = await app.request('/internal/info', { bearer: 'wrong' })
    expect(body).toEqual({ error: { code: 'E5002', message: expect.any(String) } })
  })

  test('health and the empty dashboard need no token', async () => {
    await expectStatus(app, [['/healthz'], ['/internal/dashboard']], 200, { bearer: null })
  })

  test('a bad request gets 400, and sends nothing', async () => {
    const [unsent, sent] = [probe(), probe()]
    const requests = [
      ['/internal/inject-event', { body: '{"topic":' }],
      ['/internal/inject-event', { json: [unsent, { payload: {} }] }],
      ['/internal/inject-event', { json: 7 }],
      ['/internal/dead-letters', { query: { limit: 1001 } }],
      ['/internal/dead-letters', { query: { cursor: 'nonsense' } }],
      ['/internal/dead-letters', { query: { since: 'yesterday' } }],
      ['/internal/dead-letters/discard', { json: {} }],
      ['/activity'],
    ]
    await expectStatus(app, requests, 400)
    await app.inject(sent)
    await app.untilHandled(sent)
    expect(await app.runs(unsent)).toEqual([])
  })

  test('a request past the size limit gets 413', async () => {
    const json = probe({ padding: 'x'.repeat(8 * 1024 * 1024) })
    expect(await app.request('/internal/inject-event', { json })).toMatchObject({
      status: 413,
      body: { error: { code: 'E5004' } },
    })
  })
}
