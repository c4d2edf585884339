// Stand-ins for what the local broker cannot show: production's limits, its error codes, and each message's mark.
import { serialize } from 'node:v8'
import { defineConsumer } from 'settleq'
import { createWorker, memoryDatabase } from 'settleq/worker'

const SIZES = {
  text: (body) => Buffer.byteLength(body),
  bytes: (body) => body.byteLength,
  json: (body) => Buffer.byteLength(JSON.stringify(body)),
  v8: (body) => serialize(body).length,
}

/** A producer binding with production's limits. `before(messages)` may throw, or wait. */
export function fakeBinding(before = () => {}) {
  const binding = {
    calls: 0,
    stored: [],
    async sendBatch(messages) {
      binding.calls++
      const sizes = messages.map(({ body, contentType }) => SIZES[contentType](body) + 100)
      if (messages.length > 100) throw new Error('Too many messages (10206)')
      if (sizes.some((size) => size > 128_000)) throw new Error('Message too large (10204)')
      if (sizes.reduce((sum, size) => sum + size) > 256_000) throw new Error('Batch too large (10205)')
      await before(messages)
      binding.stored.push(...structuredClone(messages))
    },
    bodies: () => binding.stored.map(({ body }) => body),
  }
  return binding
}

export const event = (fields = {}) =>
  JSON.stringify({ event_id: crypto.randomUUID(), topic: 'job', payload: {}, ...fields })

/** A Worker with one queue, `events`. `queue` is laid over its entry, and the rest over its options. */
export function setUp({ handle = () => {}, consumer, queue, ...options } = {}) {
  const [events, dlq, logs] = [fakeBinding(), fakeBinding(), []]
  const store = { down: false, writes: 0, rows: [] }
  const database = memoryDatabase()
  const record = database.deadLetters.record.bind(database.deadLetters)
  database.deadLetters.record = async (letters) => {
    store.writes++
    if (store.down) throw new Error('connection refused')
    await record(letters)
    store.rows.push(...letters)
  }
  const write = (fields, msg) => logs.push({ msg, ...fields })
  const worker = createWorker(() => ({
    consumers: [defineConsumer({ name: 'jobs', topic: 'job', handle, ...consumer })],
    queues: [{ name: 'events', producer: events, dlq: { name: 'events-dlq', producer: dlq }, ...queue }],
    database,
    http: { routes: 'test', token: 'secret' },
    logger: { info: write, warn: write, error: write },
    ...options,
  }))
  return {
    events,
    dlq,
    logs,
    store,
    deliver: (bodies, settings) => deliver(worker, bodies, settings),
    drain: (bodies = dlq.bodies(), settings = {}) => deliver(worker, bodies, { queue: 'events-dlq', ...settings }),
    request: (path, body) => request(worker, path, body),
  }
}

/** Resolves with each message's marks, joined: `ack`, `retry <seconds>`, or nothing. */
export async function deliver(worker, bodies, { queue = 'events', attempts = 1 } = {}) {
  const marks = bodies.map(() => [])
  const messages = bodies.map((body, index) => ({
    id: crypto.randomUUID(),
    body,
    attempts,
    ack: () => marks[index].push('ack'),
    retry: ({ delaySeconds }) => marks[index].push(`retry ${delaySeconds}`),
  }))
  await worker.queue({ queue, messages }, {}, { waitUntil() {} })
  return marks.map((each) => each.join())
}

export async function request(worker, path, body) {
  const init = { headers: { authorization: 'Bearer secret', 'content-type': 'application/json' } }
  const post = body && { method: 'POST', body: JSON.stringify(body) }
  const pending = []
  const waitUntil = (promise) => pending.push(promise)
  const response = await worker.fetch(new Request(`http://127.0.0.1${path}`, { ...init, ...post }), {}, { waitUntil })
  await Promise.all(pending)
  return response
}
