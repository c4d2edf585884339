import { expect, test } from 'vitest'
import { resolveHttp } from '../../src/http/index.ts'
import { serve, TOKEN } from './client.ts'

const TEST = ['POST /inject-event', 'POST /probes/queue-raw']
const ADMIN = [
  ...['/info', '/stats', '/metrics'].map((path) => `GET ${path}`),
  ...['', '/groups', '/timeline', '/1'].map((path) => `GET /dead-letters${path}`),
  ...['replay', 'discard', 'purge'].map((action) => `POST /dead-letters/${action}`),
]

async function statuses(http, routes, authorization) {
  const { call } = serve({ http })
  const headers = authorization === undefined ? {} : { authorization }
  const answers = routes
    .map((route) => route.split(' '))
    .map(([method, path]) => call(`/internal${path}`, { method, headers }))
  return [...new Set((await Promise.all(answers)).map(({ status }) => status))]
}

test('a closed route is 404, with the token or without', async () => {
  for (const authorization of [undefined, `Bearer ${TOKEN}`]) {
    expect(await statuses({ token: TOKEN }, [...TEST, ...ADMIN, 'GET /dashboard'], authorization)).toEqual([404])
    expect(await statuses({ routes: 'admin', token: TOKEN }, TEST, authorization)).toEqual([404])
  }
})

test.each([undefined, '', 'Bearer', 'Bearer wrong', `Bearer ${TOKEN}x`, `Basic ${TOKEN}`, TOKEN, 'Bearer undefined'])(
  'an open route is 401 for the header %j, whether or not a token is set',
  async (authorization) => {
    for (const token of [TOKEN, undefined, '', ' ']) {
      expect(await statuses({ routes: 'test', token }, [...TEST, ...ADMIN], authorization)).toEqual([401])
    }
  },
)

test('health and the dashboard need no token, and data is never cached', async () => {
  const { call } = serve({ http: { routes: 'admin', token: `${TOKEN}\n` } })
  expect(await call('/healthz', { headers: {} })).toMatchObject({ status: 200, body: { status: 'ok' } })
  expect((await call('/internal/dashboard', { headers: {} })).headers.get('content-type')).toMatch(/html/)
  expect((await call('/internal/info')).body).toEqual({ runtime: 'node', queue: 'test', store: 'memory' })
  for (const path of ['/healthz', '/internal/dead-letters', '/internal/metrics', '/nothing']) {
    expect((await call(path)).headers.get('cache-control')).toBe('no-store')
  }
})

test('a stuck consumer is 503, with routes off too', async () => {
  const { call } = serve({ http: {}, health: () => 'No progress.' })
  expect(await call('/healthz')).toMatchObject({ status: 503, body: { error: { message: 'No progress.' } } })
})

test('basePath moves every route', async () => {
  const { call } = serve({ http: { routes: 'admin', token: TOKEN, basePath: '/queue/' } })
  const paths = ['/queue/healthz', '/queue/internal/info', '/healthz', '/queued/healthz', '/queue']
  expect(await Promise.all(paths.map(async (path) => (await call(path)).status))).toEqual([200, 200, 404, 404, 404])
  expect((await call('/queue/internal/dead-letters/7')).body.error.message).toMatch(/no dead letter 7/)
})

test('options come before variables, and only "on" opens a route', () => {
  const env = { TEST_ROUTES: 'on', ADMIN_ROUTES: 'on', ADMIN_TOKEN: 't' }
  expect(resolveHttp(undefined, env)).toEqual({ routes: 'test', token: 't', basePath: '' })
  expect(resolveHttp({ routes: 'off', token: 'u' }, env)).toMatchObject({ routes: 'off', token: 'u' })
  expect(resolveHttp({}, { ...env, TEST_ROUTES: 'off' }).routes).toBe('admin')
  expect(resolveHttp({}, { TEST_ROUTES: 'false' }).routes).toBe('off')
  expect(() => resolveHttp({ routes: true }, {})).toThrow(/http.routes must be/)
  expect(() => resolveHttp({ basePath: 'queue' }, {})).toThrow(/http.basePath must be/)
  expect(() => resolveHttp({}, { ADMIN_TOKEN: 123456 })).toThrow(/^\D+$/)
})

test('a failing store is reported, without its password', async () => {
  const find = () => Promise.reject(new Error('no route to postgres://app:hunter2@db/app'))
  const { call, faults } = serve({ database: { kind: 'postgres', deadLetters: { find } } })
  const { status, body } = await call('/internal/dead-letters')
  expect([status, body.error.code, faults.length]).toEqual([500, 'E5006', 1])
  expect(body.error.message).toContain('app:***@db')
})

test('without a database, the routes say where the dead letters are', async () => {
  const { call } = serve({ database: undefined })
  expect((await call('/internal/dead-letters')).body.error.message).toMatch(/no database/)
  expect((await call('/internal/stats')).body).toMatchObject({ ready: null, dead: null })
})
