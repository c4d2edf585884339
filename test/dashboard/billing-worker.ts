import { postgresDatabase } from 'settleq/postgres'
import { createWorker } from 'settleq/worker'
import { createBilling } from './billing.ts'

const billing = createBilling()
const worker = createWorker((env) => ({
  ...billing.options,
  queues: [{ name: 'billing', producer: env.EVENTS, dlq: { name: 'billing-dlq', producer: env.EVENTS_DLQ } }],
  database: postgresDatabase(env.HYPERDRIVE),
}))

export default {
  queue: worker.queue,
  fetch: (request, env, ctx) =>
    new URL(request.url).pathname === '/billing' ? billing.routes(request) : worker.fetch(request, env, ctx),
}
