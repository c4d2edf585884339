import { transactional } from 'settleq/postgres'
import { createWorker, memoryDatabase } from 'settleq/worker'
import { afterEach, expect, test, vi } from 'vitest'
import { deliver, event, fakeBinding, request, setUp } from './stand-ins.ts'

const RETRY = expect.stringMatching(/^retry [1-9]\d*$/)
const entry = (name, dlq) => ({ name, producer: fakeBinding(), dlq: { name: dlq } })

afterEach(() => vi.restoreAllMocks())

test.each([
  ['a breaker', { breaker: true }, 'E0003', /cannot have breaker/],
  ['a rate limit', { queue: { rateLimit: { limit: 1, per: '1s' } } }, 'E0003', /cannot have rateLimit/],
  ['order', { queue: { ordered: true } }, 'E0003', /keep no order/],
  ['transactional without Postgres', { consumer: { handle: transactional(() => {}) } }, 'E0003', /needs Postgres/],
  ['five attempts', { retry: { maxAttempts: 5 } }, 'E0001', /Set max_retries to 4 or more/],
  ["a consumer's five attempts", { consumer: { retry: { maxAttempts: 5 } } }, 'E0001', /max_retries to 4/],
  ['too few retries', { queue: { maxRetries: 2 } }, 'E0001', /delivers a message 3 times/],
  ['too many retries', { queue: { maxRetries: 101 } }, 'E0001', /at most 100/],
  ['no DLQ', { queue: { dlq: undefined } }, 'E0001', /needs dlq/],
  ['a shared DLQ', { queues: [entry('events', 'dlq'), entry('mail', 'dlq')] }, 'E0001', /DLQ of its own/],
  ['a queue as its own DLQ', { queues: [entry('events', 'events')] }, 'E0001', /DLQ of its own/],
  ['no queues', { queues: undefined }, 'E0001', /queues must be a list/],
  ['a URL for a database', { database: 'postgres://me:hunter2@db/app' }, 'E0001', /^database must be [^@]+$/],
  ['a memory store in production', { http: { routes: 'admin' } }, 'E0004', /kept in memory/],
  ['an emit to a missing binding', { consumer: { emit: { to: undefined, topic: 'x' } } }, 'E0001', /emit.to/],
])('%s is refused: nothing runs, and nothing is acked', async (_, options, code, why) => {
  const handle = vi.fn()
  const worker = setUp({ handle, ...options })
  expect(await worker.deliver([event(), 'junk'])).toEqual([RETRY, RETRY])
  expect(await worker.drain([event()])).toEqual([RETRY])
  expect(handle).not.toHaveBeenCalled()
  const error = { code, message: expect.stringMatching(why) }
  expect(worker.logs[0]).toMatchObject({ msg: 'configuration failed', queue: 'events', error })
  expect((await worker.request('/healthz')).status).toBe(503)
})

test.each([
  ['throws', () => JSON.parse('{').missing, /JSON/],
  ['rejects', () => Promise.reject(new Error('no secret')), /no secret/],
  ['returns nothing', () => {}, /must be an object/],
])('an options function that %s retries the batch, and shows the caller nothing', async (_, configure, why) => {
  const logged = vi.spyOn(console, 'error').mockImplementation(() => {})
  const worker = createWorker(configure)
  expect(await deliver(worker, [event()])).toEqual([RETRY])
  expect(logged.mock.calls).toEqual([[expect.stringMatching(why)]])
  const response = await request(worker, '/healthz')
  expect(response.status).toBe(503)
  expect(await response.text()).not.toMatch(why)
})

test.each([
  ['that is not listed', 'other', {}],
  ['that has no consumers', 'events', { queue: { consumers: [], dlq: undefined } }],
])('a batch from a queue %s is retried, and the log names it', async (_, queue, options) => {
  const worker = setUp(options)
  expect(await worker.deliver([event()], { queue })).toEqual([RETRY])
  expect(worker.logs).toMatchObject([{ queue, error: { code: 'E1005', message: expect.stringContaining(queue) } }])
})

test('the memory store and the metrics last for the isolate', async () => {
  const worker = createWorker(() => ({
    consumers: [{ name: 'jobs', topic: 'job', handle() {} }],
    queues: [entry('events', 'events-dlq')],
    database: memoryDatabase(),
    http: { routes: 'test', token: 'secret' },
    logger: { info() {}, warn() {}, error() {} },
  }))
  await deliver(worker, ['junk', event()])
  await deliver(worker, [event()])
  expect((await (await request(worker, '/internal/dead-letters')).json()).dead_letters).toMatchObject([
    { body: 'junk' },
  ])
  expect(await (await request(worker, '/internal/metrics')).text()).toMatch(/_count\{.*"jobs".*\} 2$/m)
})

test('the database is closed once for each invocation, after the hooks', async () => {
  const steps = []
  const database = { ...memoryDatabase(), kind: 'postgres', close: async () => steps.push('close') }
  const onDeadLetter = () => new Promise((resolve) => setTimeout(() => resolve(steps.push('hook'))))
  const worker = setUp({ database, onDeadLetter })
  await worker.deliver(['junk'])
  await worker.request('/healthz')
  expect(steps).toEqual(['hook', 'close', 'close'])
})
