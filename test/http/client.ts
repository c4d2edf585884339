import { assemble } from '../../src/core/application.ts'
import { systemClock } from '../../src/core/clock.ts'
import { createApp, Metrics, resolveHttp } from '../../src/http/index.ts'
import { memoryDatabase } from '../../src/memory/database.ts'

export const TOKEN = 's3cret!token'

/** The app over two queues that keep what they are sent. A test may replace a queue's `send` or `refusal`. */
export function serve({ http = { routes: 'test', token: TOKEN }, ...options } = {}) {
  const { database } = { database: memoryDatabase(), ...options }
  const [events, mail] = ['events', 'mail'].map((name) => {
    const sent = []
    const accept = async (messages) => messages.map((message) => sent.push(message) && { ok: true })
    return { name, kind: 'test', sent, accept, send: accept }
  })
  const queues = options.queues ?? [events, mail]
  const faults = []
  const metrics = new Metrics()
  const application = assemble(
    { logger: { info() {}, warn() {}, error() {} }, onError: (error) => faults.push(error) },
    {
      clock: systemClock,
      database,
      metrics: metrics.observe,
      queues: queues.map((sink) => ({ name: sink.name, kind: sink.kind, sink, options: {} })),
    },
  )
  const app = createApp({
    runtime: 'node',
    database,
    queues,
    application,
    metrics,
    ...options,
    http: resolveHttp(http, {}),
  })

  async function call(path, { headers = { authorization: `Bearer ${TOKEN}` }, ...init } = {}) {
    const response = await app.fetch(new Request(`http://localhost${path}`, { headers, ...init }))
    const text = await response.text()
    const isJson = response.headers.get('content-type').includes('json')
    return { status: response.status, headers: response.headers, body: isJson ? JSON.parse(text) : text }
  }
  const post = (path, body) =>
    call(path, {
      method: 'POST',
      body: typeof body === 'string' || body instanceof Uint8Array ? body : JSON.stringify(body),
    })
  return { events, mail, faults, application, store: database?.deadLetters, call, post }
}
