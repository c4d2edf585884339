import { setTimeout as sleep } from 'node:timers/promises'
import postgres from 'postgres'
import { ConsumerError } from 'settleq'
import { Consumer, openDatabase } from 'settleq/native'
import { postgresDatabase } from 'settleq/postgres'
import { test } from 'vitest'
import { startPostgres } from '../support/postgres-server.ts'
import { startProxy } from '../support/tcp-proxy.ts'
import { consumerOf, EMPTY, events, postgresWith, serviceOf, silent } from './support.ts'

const health = async (service) => (await service.fetch(new Request('http://localhost/healthz'))).status

/** A running service that reaches its database through a proxy, and a sender that does not. */
async function behindProxy(finished, { queryTimeout, ...options } = {}) {
  const { database, observer } = await postgresWith([], finished)
  const proxy = await startProxy(database)
  finished(() => proxy.close())
  const handled = new Set()
  const faults = []
  const service = serviceOf(
    {
      database: postgresDatabase(proxy.url, { queryTimeout }),
      consumers: [consumerOf(({ event_id }) => handled.add(event_id))],
      onError: (_, { operation }) => faults.push({ operation, at: performance.now() }),
      ...options,
    },
    finished,
  )
  await service.start()
  return { database, observer, proxy, service, handled, faults }
}

test.concurrent('while connections are refused, polls slow down and health is red; then the backlog drains', async ({
  expect,
  onTestFinished,
}) => {
  const { observer, proxy, service, handled, faults } = await behindProxy(onTestFinished, { lease: '2s' })
  expect(await health(service)).toBe(200)
  proxy.mode = 'refuse'
  proxy.cut()
  await observer.sendBatch(events(200))
  await sleep(10_000)
  const polls = faults.filter(({ operation }) => operation === 'receive').map(({ at }) => at)
  expect(polls.length).toBeGreaterThan(2)
  expect(polls.length).toBeLessThan(20)
  expect(polls.at(-1) - polls.at(-2)).toBeGreaterThan(polls[1] - polls[0])
  expect(await health(service)).toBe(503)

  proxy.mode = 'pass'
  await expect.poll(() => handled.size).toBe(200)
  await expect.poll(() => health(service)).toBe(200)
})

test.concurrent('a request that is never answered times out and is reported, and work goes on', async ({
  expect,
  onTestFinished,
}) => {
  const { observer, proxy, handled, faults } = await behindProxy(onTestFinished, { queryTimeout: '4s', lease: '5s' })
  proxy.mode = 'silent'
  await observer.sendBatch(events(10))
  await expect.poll(() => faults.map(({ operation }) => operation)).toContain('receive')
  proxy.mode = 'pass'
  await expect.poll(() => handled.size).toBe(10)
})

test.concurrent('after the LISTEN connection is killed, it listens again by itself', async ({
  expect,
  onTestFinished,
}) => {
  const { database, observer, handled } = await behindProxy(onTestFinished)
  const sql = postgres(database, { max: 1 })
  onTestFinished(() => sql.end())
  const listeners = async () => {
    const rows =
      await sql`select pid from pg_stat_activity where datname = current_database() and query ilike 'listen%'`
    return rows.map(({ pid }) => pid)
  }
  await expect.poll(listeners).toHaveLength(1)
  const [killed] = await listeners()
  await sql`select pg_terminate_backend(${killed})`
  await expect.poll(async () => (await listeners()).filter((pid) => pid !== killed)).toHaveLength(1)
  await observer.sendBatch(events(1))
  await expect.poll(() => handled.size).toBe(1)
})

test.concurrent('a permanent failure while the store is down is held, and recorded once afterwards', async ({
  expect,
  onTestFinished,
}) => {
  let runs = 0
  const refuse = consumerOf(() => {
    runs++
    proxy.mode = 'refuse'
    proxy.cut()
    throw ConsumerError.permanent('refused')
  })
  const { observer, proxy, faults } = await behindProxy(onTestFinished, { consumers: [refuse] })
  await observer.sendBatch(events(1))
  await expect.poll(() => faults.map(({ operation }) => operation)).toContain('dead-letter')
  expect(await observer.stats()).toMatchObject({ ...EMPTY, inFlight: 1 })
  proxy.mode = 'pass'
  await expect.poll(() => observer.stats()).toMatchObject({ ...EMPTY, dead: 1 })
  expect(runs).toBe(1)
})

test.concurrent('an immediate stop of Postgres in mid-backlog costs no message', async ({ expect, onTestFinished }) => {
  const server = await startPostgres()
  onTestFinished(() => server.destroy())
  const { database, observer } = await postgresWith(events(2000), onTestFinished, server.url)
  const handled = new Set()
  let restart
  const consumer = consumerOf(async ({ event_id }) => {
    if (handled.add(event_id).size === 500) restart ??= server.stop('immediate').then(server.start)
    await sleep(handled.size >= 500 && handled.size < 600 ? 100 : 0)
  })
  await serviceOf({ database, lease: '3s', consumers: [consumer] }, onTestFinished).start()
  await expect.poll(() => handled.size).toBe(2000)
  await restart
  await expect.poll(() => observer.stats()).toMatchObject(EMPTY)
})

test.concurrent('the pull API rejects during an outage, and works again after it', async ({
  expect,
  onTestFinished,
}) => {
  const { database, observer } = await postgresWith(events(1), onTestFinished)
  const proxy = await startProxy(database)
  onTestFinished(() => proxy.close())
  const consumer = new Consumer(openDatabase(proxy.url).queue('events'), { logger: silent })
  await consumer.start()
  const message = await consumer.fetch()
  proxy.mode = 'refuse'
  proxy.cut()
  await expect(consumer.delete(message)).rejects.toHaveProperty('code')
  await expect(consumer.fetch()).rejects.toHaveProperty('code')
  proxy.mode = 'pass'
  await expect.poll(() => consumer.delete(message)).toBeUndefined()
  await consumer.stop()
  expect(await observer.stats()).toMatchObject(EMPTY)
})
