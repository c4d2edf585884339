import { once } from 'node:events'
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'
import { inspect } from 'node:util'
import { CloudflareSink, Consumer, MemoryQueue } from 'settleq/native'
import { expect, onTestFinished, test } from 'vitest'

const [accountId, queueId, token] = ['a'.repeat(32), 'b'.repeat(32), 'api-token-0123456789']
const failure = (status, code, message) => [status, { success: false, errors: [{ code, message }], messages: [] }]

/** Cloudflare's publish API as its specification has it. `interfere` may answer first, and then returns true. */
async function startApi(interfere = () => false) {
  const api = { stored: [], calls: 0, open: 0, mostOpen: 0 }
  async function publish(request) {
    if (request.headers.authorization !== `Bearer ${token}`) return failure(403, 10_106, 'Unauthorized')
    const path = `/client/v4/accounts/${accountId}/queues/${queueId}/messages/batch`
    if (request.method !== 'POST' || request.url !== path) return failure(404, 10_104, 'Queue not found')
    const { messages } = await json(request)
    const typed = ({ body, content_type }) =>
      content_type === 'json' || (content_type === 'text' && typeof body === 'string')
    const timely = ({ delay_seconds: delay = 0 }) => Number.isInteger(delay) && delay >= 0 && delay <= 86_400
    if (!messages.every((each) => typed(each) && timely(each))) return failure(400, 10_203, 'Invalid message')
    const sizes = messages.map(
      ({ body, content_type }) => Buffer.byteLength(content_type === 'text' ? body : JSON.stringify(body)) + 100,
    )
    if (messages.length > 100) return failure(413, 10_206, 'Too many messages')
    if (sizes.some((size) => size > 128_000)) return failure(413, 10_204, 'Message too large')
    if (sizes.reduce((sum, size) => sum + size) > 256_000) return failure(413, 10_205, 'Batch too large')
    api.stored.push(...messages)
    return [200, { success: true, errors: [], messages: [], result: { metadata: { metrics: {} } } }]
  }
  const server = createServer(async (request, response) => {
    api.calls++
    if (interfere(response, api)) return
    api.mostOpen = Math.max(api.mostOpen, ++api.open)
    const [status, body] = await publish(request)
    api.open--
    response.writeHead(status).end(JSON.stringify(body))
  }).listen(0, '127.0.0.1')
  await once(server, 'listening')
  onTestFinished(() => server.close().closeAllConnections())
  const baseUrl = `http://127.0.0.1:${server.address().port}/client/v4`
  return Object.assign(api, { sink: (more) => new CloudflareSink({ accountId, queueId, token, baseUrl, ...more }) })
}

const answer = (status, body, headers) => (response) =>
  response.writeHead(status, headers).end(typeof body === 'string' ? body : JSON.stringify(body))

test('text, UTF-8 bytes and values arrive, and what the API cannot carry fails alone', async () => {
  const api = await startApi()
  const bodies = ['é\0', Buffer.from('ü'), { n: 1 }, Uint8Array.of(255), 1n, 'x'.repeat(127_801)]
  const results = await api.sink({ token: `${token}\r\n` }).send(bodies.map((body) => ({ body, delayMs: 10 })))
  expect(results.map(({ error }) => error?.kind)).toEqual([...Array(3), ...Array(3).fill('permanent')])
  expect(api.stored).toEqual([
    { body: 'é\0', content_type: 'json', delay_seconds: 1 },
    { body: 'ü', content_type: 'text', delay_seconds: 1 },
    { body: { n: 1 }, content_type: 'json', delay_seconds: 1 },
  ])
})

test('250 multibyte bodies of 10 KB all arrive, a few requests at a time', async () => {
  const api = await startApi()
  const bodies = Array.from({ length: 250 }, (_, i) => `${i}`.padEnd(3_333, '€'))
  expect(await api.sink().send(bodies.map((body) => ({ body })))).toEqual(Array(250).fill({ ok: true }))
  expect(api.stored.map(({ body }) => body).sort()).toEqual(bodies.sort())
  expect(api.calls).toBe(10)
  expect(api.mostOpen).toBeLessThanOrEqual(6)
})

test.each([
  ['a wrong token', undefined, { token: 'another-token' }, { kind: 'transient', code: '10106' }],
  ['a wrong queue', undefined, { queueId: 'c'.repeat(32) }, { kind: 'transient', code: '10104' }],
  ['throttling', answer(...failure(429, 10_250, 'Slow'), { 'retry-after': '7' }), {}, { retryAfter: 7_000 }],
  ['a refused body', answer(...failure(400, 10_207, 'Bad')), {}, { kind: 'permanent', code: '10207' }],
  ['success: false under 200', answer(...failure(200, 15_000, 'Oops')), {}, { kind: 'transient', code: '15000' }],
  ["a proxy's page under 200", answer(200, '<html>Sign in</html>'), {}, { kind: 'transient' }],
  ['a gateway error', answer(502, 'Bad gateway'), {}, { kind: 'transient' }],
  ['a redirect', answer(307, '', { location: '/elsewhere' }), {}, { kind: 'transient' }],
  ['a cut connection', (response) => response.destroy(), {}, { kind: 'transient' }],
  ['silence', () => true, { timeout: '200ms' }, { kind: 'transient', cause: { name: 'TimeoutError' } }],
])('%s is a failure of the right class', async (_, interfere, options, error) => {
  const api = await startApi(interfere)
  const results = await api.sink(options).send([{ body: 'x' }])
  expect(results).toMatchObject([{ ok: false, error }])
  expect(inspect(results, { depth: 9 })).not.toContain(options.token ?? token)
  expect(api.stored).toEqual([])
})

test.each([
  [{ queueId: 'events' }, /queueId must be an id/],
  [{ accountId: undefined }, /accountId must be an id/],
  [{ token: 'secret\nvalue' }, /^token must be a Cloudflare API token, with no spaces in it.$/],
  [{ baseUrl: 'nowhere' }, /baseUrl/],
])('%o is refused at construction', async (options, why) => {
  const api = await startApi()
  expect(() => api.sink(options)).toThrow(why)
})

test('pipeTo moves a queue into Cloudflare through an outage, each message once', async () => {
  const api = await startApi((response, { calls }) => calls === 1 && answer(...failure(500, 15_000, 'Oops'))(response))
  const outbox = new MemoryQueue()
  const bodies = Array.from({ length: 20 }, (_, i) => `message ${i}`)
  for (const body of bodies) outbox.push(body)
  outbox.end()
  await new Consumer(outbox, { logger: { info() {}, warn() {}, error() {} } }).pipeTo(api.sink(), { shutdown: false })
  expect(api.stored.map(({ body }) => body).sort()).toEqual(bodies.sort())
})
