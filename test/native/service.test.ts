import { existsSync } from 'node:fs'
import { setTimeout as sleep, setImmediate as turn } from 'node:timers/promises'
import postgres from 'postgres'
import { ConsumerError } from 'settleq'
import { Consumer, createService, MemoryQueue, openDatabase } from 'settleq/native'
import { describe, expect, test, vi } from 'vitest'
import { createDatabase } from '../support/database.ts'
import { consumerOf, deadLetters, EMPTY, events, ListAdapter, serviceOf, signal } from './support.ts'

const consumers = [consumerOf(() => {})]
const refusing = [consumerOf(() => ConsumerError.permanent('refused'))]
const remote = (name = 'remote') => {
  const queue = new MemoryQueue(name)
  return Object.assign(queue, { capabilities: { ...queue.capabilities, durable: true } })
}
const withCode = (code) => expect.objectContaining({ code })

describe('storage', () => {
  test('the default is the embedded database, which is not touched before its first use', () => {
    const existed = existsSync('.settleq')
    expect(createService({ consumers }).database.kind).toBe('embedded')
    expect(existsSync('.settleq')).toBe(existed)
  })

  test('in production, or with a remote queue, the database must be named', () => {
    expect(() => createService({ consumers, queues: [{ adapter: remote() }] })).toThrow(withCode('E0004'))
    expect(createService({ queues: [{ adapter: remote() }] }).database).toBeUndefined()
    vi.stubEnv('NODE_ENV', 'production')
    expect(() => createService({ consumers })).toThrow(withCode('E0004'))
    vi.unstubAllEnvs()
  })

  test('a memory store behind a durable queue is refused, unless test routes are on', () => {
    const options = { consumers, database: 'memory:', queues: [{ adapter: remote() }] }
    expect(() => createService(options)).toThrow(withCode('E0004'))
    expect(createService({ ...options, http: { routes: 'test' } }).database.kind).toBe('memory')
  })

  test.each([
    [{ database: 'mysql://user:secret@127.0.0.1/db' }, /^database must be(?!.*secret)/],
    [{ database: '' }, /^database must be/],
    [{ migrate: 'never' }, /^migrate/],
    [{ database: openDatabase('memory:'), migrate: 'check' }, /^migrate cannot/],
    [{ databaseUrl: 'postgres://localhost/app' }, /but has databaseUrl/],
    [{ queues: [{ name: 'a', orderd: true }] }, /but has orderd/],
    [{ port: '8080' }, /^port/],
    [{ lease: 30 }, /^lease/],
    [{ queues: [new MemoryQueue()] }, /entry of queues/],
    [{ queues: [{ name: 'other', adapter: new MemoryQueue() }] }, /^The name/],
    [{ queues: [{ adapter: {} }] }, /^adapter/],
  ])('%o is refused', (options, message) => {
    expect(() => createService({ database: 'memory:', ...options })).toThrow(message)
  })

  test("the caller's postgres client stays open", async () => {
    const sql = postgres(await createDatabase(), { onnotice() {} })
    const service = serviceOf({ database: sql, consumers: refusing })
    await service.sendBatch(events(1))
    await service.start()
    await expect.poll(() => service.stats()).toMatchObject({ ...EMPTY, dead: 1 })
    await service.stop()
    expect(await sql`select event_id from settleq.dead_letters`).toEqual([{ event_id: 'e0' }])
    await sql.end()
  })

  test("the caller's database object stays open, with its transaction in flight", async () => {
    const database = openDatabase(await createDatabase())
    const close = vi.spyOn(database, 'close')
    const service = serviceOf({ database, consumers })
    const consumer = new Consumer(database.queue('other'))
    await Promise.all([service.start(), consumer.start()])
    await database.transaction(async (tx) => {
      await Promise.all([service.stop(), consumer.stop()])
      await service.send({ topic: 'late' }, { tx })
    })
    expect(close).not.toHaveBeenCalled()
    expect(await service.stats()).toMatchObject({ ready: 1 })
    await database.close()
  })

  test("a service's own database is closed by its stop, once those that borrow it have stopped too", async () => {
    const owner = serviceOf({ database: 'memory:', consumers })
    const borrower = serviceOf({ database: owner.database, consumers })
    const close = vi.spyOn(owner.database, 'close')
    await borrower.start()
    await borrower.stop()
    await Promise.all([owner.start(), borrower.start()])
    await owner.stop()
    expect(close).not.toHaveBeenCalled()
    await borrower.stop()
    expect(close).toHaveBeenCalledOnce()
  })

  test("with migrate: 'check' an empty database fails the start", async () => {
    const service = serviceOf({ database: await createDatabase(), migrate: 'check', consumers })
    await expect(service.run()).rejects.toMatchObject({ code: 'E4002' })
  })

  test('what the broker moved to its DLQ is drained into the table', async () => {
    const dlq = new MemoryQueue('jobs-dlq')
    dlq.push(events(1)[0])
    const service = serviceOf({ database: 'memory:', consumers, queues: [{ name: 'jobs', dlq }] })
    await service.start()
    await expect
      .poll(() => deadLetters(service.database))
      .toMatchObject([{ queue: 'jobs', event_id: 'e0', reason: 'broker', attempts: null }])
    await expect.poll(() => dlq.depth()).toMatchObject({ ready: 0, inFlight: 0 })
  })

  test('with a DLQ and no database, dead letters go to the DLQ', async () => {
    const letters = []
    const dlq = Object.assign(remote('dlq'), { record: async (more) => void letters.push(...more) })
    const service = serviceOf({ consumers: refusing, queues: [{ adapter: remote(), dlq }] })
    await service.sendBatch(events(1))
    await service.start()
    await expect.poll(() => letters).toMatchObject([{ event_id: 'e0', reason: 'permanent' }])
    expect(service.database).toBeUndefined()
  })

  test('a DLQ that cannot start fails the start, even if it is only written to', async () => {
    const dlq = Object.assign(remote('dlq'), { record() {}, start: () => Promise.reject(new Error('no such queue')) })
    await expect(serviceOf({ consumers, queues: [{ adapter: remote(), dlq }] }).start()).rejects.toThrow(
      'no such queue',
    )
  })
})

describe('running', () => {
  test('an adapter with three methods gets attempts, backoff and dead letters', async () => {
    const adapter = new ListAdapter()
    adapter.push(events(1)[0])
    const runs = []
    const failing = consumerOf((_, { attempt }) => {
      runs.push({ attempt, at: performance.now() })
      throw new Error('down')
    })
    const retry = { maxAttempts: 3, delay: '50ms', factor: 2 }
    const service = serviceOf({ database: 'memory:', queues: [{ adapter }], consumers: [failing], retry })
    await service.start()
    await expect.poll(() => adapter.deleted).toHaveLength(1)
    expect(runs.map(({ attempt }) => attempt)).toEqual([1, 2, 3])
    expect(runs[2].at - runs[1].at).toBeGreaterThanOrEqual(99)
    expect(await deadLetters(service.database)).toMatchObject([{ reason: 'exhausted', attempts: 3 }])
  })

  test('ordered: true on a queue that keeps no order fails the start, and stops the adapter', async () => {
    const adapter = Object.assign(new ListAdapter(), { stop: vi.fn() })
    const service = serviceOf({ database: 'memory:', consumers, queues: [{ adapter, ordered: true }] })
    await expect(service.start()).rejects.toMatchObject({ code: 'E0003' })
    expect(adapter.stop).toHaveBeenCalledOnce()
  })

  test('one slow message holds up none of 200 fast ones', async () => {
    const slow = Promise.withResolvers()
    let fast = 0
    const consumer = consumerOf(({ payload }) => (payload.n === 0 ? slow.promise : sleep(10).then(() => fast++)))
    const service = serviceOf({ database: await createDatabase(), concurrency: 10, consumers: [consumer] })
    await service.sendBatch(events(201))
    await service.start()
    await expect.poll(() => fast).toBe(200)
    slow.resolve()
    await expect.poll(() => service.stats()).toMatchObject(EMPTY)
  })

  test.each(['memory', 'postgres'])('twenty starts and stops on %s never run two handlers at once', async (kind) => {
    const seen = { running: 0, most: 0, started: () => {} }
    const consumer = consumerOf(async () => {
      seen.most = Math.max(seen.most, ++seen.running)
      seen.started()
      await sleep(10)
      seen.running--
    })
    const database = kind === 'memory' ? 'memory:' : await createDatabase()
    const service = serviceOf({ database, concurrency: 1, consumers: [consumer] })
    await service.sendBatch(events(100))
    for (let round = 0; round < 20; round++) {
      const started = new Promise((resolve) => Object.assign(seen, { started: resolve }))
      await service.start()
      await started
      void service.stop()
    }
    await service.stop()
    expect(seen).toMatchObject({ running: 0, most: 1 })
    expect(await service.stats()).toMatchObject({ ...EMPTY, ready: 80 })
  })

  test('pause starts nothing, drain waits for what runs, and resume goes on', async () => {
    const gate = Promise.withResolvers()
    const handle = vi.fn(() => gate.promise)
    const service = serviceOf({ database: 'memory:', concurrency: 2, consumers: [consumerOf(handle)] })
    await service.sendBatch(events(5))
    await service.start()
    await expect.poll(() => handle).toHaveBeenCalledTimes(2)
    await service.pause()
    const drained = service.drain()
    expect(await Promise.race([drained, turn('waiting')])).toBe('waiting')
    gate.resolve()
    await drained
    expect(await service.stats()).toMatchObject({ ...EMPTY, ready: 3 })
    await service.resume()
    await expect.poll(() => service.stats()).toMatchObject(EMPTY)
  })

  test('a pause before the start holds until resume, and a pause of a running service ends with its stop', async () => {
    const service = serviceOf({ database: 'memory:', consumers })
    await service.sendBatch(events(1))
    await service.pause()
    await service.start()
    expect(await service.stats()).toMatchObject({ ...EMPTY, ready: 1 })
    await service.resume()
    await expect.poll(() => service.stats()).toMatchObject(EMPTY)

    await service.pause()
    await service.stop()
    await service.sendBatch(events(1))
    await service.start()
    await expect.poll(() => service.stats()).toMatchObject(EMPTY)
  })

  test('a second run joins the first, and the callback runs once', async () => {
    const shutdown = vi.fn()
    const service = serviceOf({ database: 'memory:', consumers, shutdown })
    const runs = Promise.all([service.run(), service.run()])
    signal()
    expect(await runs).toEqual([{ reason: 'signal' }, { reason: 'signal' }])
    expect(shutdown).toHaveBeenCalledOnce()
  })

  test('the rate limit of a service is shared by its queues', async () => {
    const starts = []
    const service = serviceOf({
      database: 'memory:',
      queues: [{ name: 'a' }, { name: 'b' }],
      rateLimit: { limit: 2, per: '200ms' },
      consumers: [consumerOf(() => starts.push(performance.now()))],
    })
    for (const queue of ['a', 'b']) await service.sendBatch(events(2), { queue })
    const since = performance.now()
    await service.start()
    await expect.poll(() => starts).toHaveLength(4)
    expect(starts[2] - since).toBeGreaterThanOrEqual(199)
  })

  test('a plain stop, or the end of a finite source, ends a run without the callback', async () => {
    const shutdown = vi.fn()
    const adapter = new MemoryQueue()
    const service = serviceOf({ database: 'memory:', queues: [{ adapter }], consumers, shutdown })
    for (const end of [() => service.stop(), () => adapter.end()]) {
      const running = service.run()
      await service.start()
      end()
      expect(await running).toEqual({ reason: 'stop' })
    }
    expect(shutdown).not.toHaveBeenCalled()
  })

  test('stop with a timeout abandons a handler that never settles', async () => {
    const handle = vi.fn(() => new Promise(() => {}))
    const service = serviceOf({ database: 'memory:', consumers: [consumerOf(handle)] })
    await service.sendBatch(events(1))
    await service.start()
    await expect.poll(() => handle).toHaveBeenCalled()
    await expect(service.stop({ timeout: '20ms' })).rejects.toMatchObject({ abandoned: [{ eventId: 'e0' }] })
    expect(await service.stats()).toMatchObject({ ...EMPTY, ready: 1 })
  })

  test.each([
    [true],
    [null],
    ['30s'],
    [{ timeout: 30 }],
    [{ timeout: '0s' }],
    [{ timeOut: '1s' }],
    [{ onShutdown: 1 }],
  ])('shutdown: %o is refused before anything starts', async (shutdown) => {
    const adapter = Object.assign(new ListAdapter(), { start: vi.fn() })
    const service = serviceOf({ database: 'memory:', queues: [{ adapter }], consumers, shutdown })
    await expect(service.run()).rejects.toMatchObject({ name: 'ShutdownConfigurationError', code: 'E0005' })
    expect(adapter.start).not.toHaveBeenCalled()
  })
})

describe('the server', () => {
  test("serves our routes and the application's own, on loopback", async () => {
    const onError = vi.fn()
    const routes = ({ url }) => (url.endsWith('/mine') ? new Response('mine') : Promise.reject(new Error('broken')))
    const service = serviceOf({ database: 'memory:', port: 0, routes, onError })
    await service.start()
    expect(service.url).toMatch(/^http:\/\/127\.0\.0\.1:[1-9]\d*$/)
    const statusOf = async (path) => (await fetch(service.url + path)).status
    expect(await Promise.all(['/healthz', '/internal/info', '/mine', '/other'].map(statusOf))).toEqual([
      200, 404, 200, 500,
    ])
    expect(onError.mock.calls).toMatchObject([[{ message: 'broken' }, { operation: 'request' }]])
  })

  test('a port in use fails the start, and no handler runs', async () => {
    const first = serviceOf({ database: 'memory:', port: 0 })
    await first.start()
    const second = serviceOf({ database: 'memory:', port: Number(new URL(first.url).port), consumers })
    await second.sendBatch(events(1))
    await expect(second.start()).rejects.toMatchObject({ code: 'E0008' })
    expect(await second.stats()).toMatchObject({ ready: 1 })
  })

  test('a spent budget frees the port, even while a write never returns', async () => {
    const write = Promise.withResolvers()
    const adapter = Object.assign(new ListAdapter(), { delete: vi.fn(() => write.promise) })
    adapter.push(events(1)[0])
    const service = serviceOf({ database: 'memory:', port: 0, queues: [{ adapter }], consumers })
    await service.start()
    const { url } = service
    await expect.poll(() => adapter.delete).toHaveBeenCalled()
    await expect(service.stop({ timeout: '20ms' })).rejects.toMatchObject({ code: 'E3002' })
    await expect(fetch(url)).rejects.toMatchObject({ cause: { code: 'ECONNREFUSED' } })
    write.resolve()
  })

  test('a stop lets an open request finish', async () => {
    const [arrived, answer] = [Promise.withResolvers(), Promise.withResolvers()]
    const service = serviceOf({ database: 'memory:', port: 0, routes: () => arrived.resolve() ?? answer.promise })
    await service.start()
    const response = fetch(service.url)
    await arrived.promise
    const stopped = service.stop()
    await expect.poll(() => service.url).toBeUndefined()
    answer.resolve(new Response('late'))
    expect(await (await response).text()).toBe('late')
    await stopped
  })
})
