import { fileURLToPath } from 'node:url'
import { createService } from 'settleq/native'
import { postgresDatabase } from 'settleq/postgres'
import { createDatabase } from '../support/database.ts'
import { startWorker } from '../support/workerd.ts'
import { BASE_PATH, createBilling, TOKEN } from './billing.ts'

export async function startOnNode() {
  const databaseUrl = await createDatabase()
  const { options, routes } = createBilling()
  const service = createService({ ...options, routes, port: 0, database: databaseUrl, queues: [{ name: 'billing' }] })
  await service.start()
  return describeTarget(new URL(service.url).origin, databaseUrl, () => service.stop())
}

export async function startOnWorker() {
  const databaseUrl = await createDatabase()
  const database = postgresDatabase(databaseUrl)
  await database.migrate().finally(() => database.close())
  const worker = await startWorker({
    store: databaseUrl,
    batchTimeout: 0,
    edit(config) {
      config.main = fileURLToPath(new URL('billing-worker.ts', import.meta.url))
      for (const entry of [...config.queues.producers, ...config.queues.consumers]) {
        entry.queue = entry.queue.endsWith('-dlq') ? 'billing-dlq' : 'billing'
        entry.dead_letter_queue &&= 'billing-dlq'
      }
    },
  })
  return describeTarget(worker.url, databaseUrl, worker.stop)
}

function describeTarget(origin, databaseUrl, stop) {
  const api = `${origin}${BASE_PATH}/internal`
  async function call(path, body) {
    const init = { method: body === undefined ? 'GET' : 'POST', body, headers: { authorization: `Bearer ${TOKEN}` } }
    const response = await fetch(`${api}/${path}`, init)
    if (!response.ok) throw new Error(`${path}: ${await response.text()}`)
    return response.json()
  }
  return {
    origin,
    databaseUrl,
    stop,
    call,
    dashboard: `${api}/dashboard`,
    count: async (query = '') => (await call(`dead-letters/groups?${query}`)).total,
    deployFix: () => fetch(`${origin}/billing`, { method: 'POST' }),
    handled: async () => (await (await fetch(`${origin}/billing`)).json()).handled,
  }
}
