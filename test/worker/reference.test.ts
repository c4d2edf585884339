// The reference Worker, from the shipped config, where only Cloudflare's broker can show the case.
import { postgresDatabase } from 'settleq/postgres'
import { expect, onTestFinished, test } from 'vitest'
import { startPostgres } from '../support/postgres-server.ts'
import { startWorker } from '../support/workerd.ts'

async function start(options) {
  const worker = await startWorker({ vars: { ADMIN_TOKEN: 'secret' }, batchTimeout: 0, ...options })
  onTestFinished(worker.stop)
  return { ...worker, letters: async () => (await worker.call('/internal/dead-letters')).dead_letters }
}

test('a message that the broker moved to the DLQ is recorded', async () => {
  const edit = ({ queues }) => Object.assign(queues.consumers[0], { max_retries: 0 })
  const worker = await start({ store: 'memory', edit })
  const event = { event_id: 'moved', topic: 'probe', payload: { project_id: 'p', fail: 'transient' } }
  await worker.call('/internal/inject-event', event)
  await expect.poll(worker.letters).toMatchObject([{ event_id: 'moved', reason: 'broker', attempts: null }])
  expect(JSON.parse((await worker.letters())[0].body)).toMatchObject(event)
})

test('with Postgres down nothing is lost, and the rows appear when it returns', async () => {
  const server = await startPostgres()
  onTestFinished(server.destroy)
  const database = postgresDatabase(server.url)
  await database.migrate().finally(() => database.close())
  const worker = await start({ store: server.url })
  await server.stop('immediate')

  // The second is too large for a wrapper, so it has to wait on the queue itself.
  const payloads = { small: {}, large: { text: 'x'.repeat(127_500) } }
  const events = Object.entries(payloads).map(([event_id, payload]) => ({ event_id, topic: 'note', payload }))
  await worker.call('/internal/inject-event', events)
  await expect.poll(() => worker.logs().join()).toContain('DLQ drain failed')
  await expect.poll(() => worker.logs().join()).toContain('dead-letter write failed')
  expect(worker.logs().join()).not.toContain(new URL(server.url).password)

  await server.start()
  const rows = async () => (await worker.letters()).map(({ event_id, reason }) => `${event_id} ${reason}`).sort()
  await expect.poll(rows).toEqual(['large permanent', 'small permanent'])
})
