// Two topics on one queue, and a second queue for mail, so that a slow mail server holds up no payment.
import { type Context, defineConsumer } from 'settleq'
import { d1Database } from 'settleq/d1'
import { createWorker } from 'settleq/worker'
import { z } from 'zod'

interface Env {
  BILLING: Queue
  BILLING_DLQ: Queue
  MAIL: Queue
  MAIL_DLQ: Queue
  LEDGER: KVNamespace
  DB: D1Database
}

const invoice = z.object({ invoice: z.string() })

const payments = defineConsumer({
  name: 'payments',
  topic: 'invoice.paid',
  schema: invoice,
  emit: { to: (env: Env) => env.MAIL, topic: 'mail.receipt' },
  async handle({ payload }, { deps }: Context<Env>): Promise<z.infer<typeof invoice>> {
    await deps.LEDGER.put(`paid/${payload.invoice}`, 'yes')
    return payload
  },
})

const refunds = defineConsumer({
  name: 'refunds',
  topic: 'invoice.refunded',
  schema: invoice,
  async handle({ payload }, { deps }: Context<Env>): Promise<void> {
    await deps.LEDGER.put(`refunded/${payload.invoice}`, 'yes')
  },
})

const mail = defineConsumer({
  name: 'mail',
  topic: 'mail.*',
  schema: invoice,
  retry: { maxAttempts: 8 },
  async handle({ topic, payload }, { deps }: Context<Env>): Promise<void> {
    await deps.LEDGER.put(`mailed/${payload.invoice}`, topic)
  },
})

export default createWorker((env: Env) => ({
  queues: [
    {
      name: 'billing',
      producer: env.BILLING,
      dlq: { name: 'billing-dlq', producer: env.BILLING_DLQ },
      consumers: [payments, refunds],
    },
    {
      name: 'mail',
      producer: env.MAIL,
      dlq: { name: 'mail-dlq', producer: env.MAIL_DLQ },
      consumers: [mail],
      concurrency: 4,
      maxRetries: 10,
    },
  ],
  database: d1Database(env.DB),
  deps: env,
}))
