// An existing Hono Worker adopts settleq. Its routes, its cron and its way of sending all stay as they were.
import { Hono } from 'hono'
import { type Context, defineConsumer, json } from 'settleq'
import { d1Database } from 'settleq/d1'
import { createWorker } from 'settleq/worker'
import { z } from 'zod'

interface Env {
  ORDERS: Queue
  ORDERS_DLQ: Queue
  RECEIPTS: KVNamespace
  DB: D1Database
}

const receipts = defineConsumer({
  name: 'receipts',
  // Under the json codec, the topic is the queue's name.
  topic: 'orders',
  schema: z.object({ id: z.string(), cents: z.number().int() }),
  async handle({ payload }, { deps }: Context<Env>): Promise<void> {
    await deps.RECEIPTS.put(payload.id, `Paid ${payload.cents} cents`)
  },
})

const settleq = createWorker((env: Env) => ({
  consumers: [receipts],
  queues: [
    { name: 'orders', producer: env.ORDERS, dlq: { name: 'orders-dlq', producer: env.ORDERS_DLQ }, codec: json() },
  ],
  database: d1Database(env.DB),
  deps: env,
  http: { basePath: '/queue' },
}))

const app = new Hono<{ Bindings: Env }>()

app.post('/orders', async (c) => {
  await c.env.ORDERS.send(await c.req.json())
  return c.json({ queued: true }, 202)
})
app.get('/receipts/:id', async (c) => c.json({ receipt: await c.env.RECEIPTS.get(c.req.param('id')) }))
app.all('/queue/*', (c) => settleq.fetch(c.req.raw, c.env, c.executionCtx))

export default {
  fetch: app.fetch,
  queue: settleq.queue,
  async scheduled({ scheduledTime }, env): Promise<void> {
    await env.ORDERS.send({ id: `subscription-${scheduledTime}`, cents: 900 })
  },
} satisfies ExportedHandler<Env>
