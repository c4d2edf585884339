import type { Envelope } from 'settleq'
import { postgresDatabase } from 'settleq/postgres'
import { createWorker } from 'settleq/worker'

interface Env {
  SELF: Fetcher
  EVENTS: Queue
  EVENTS_DLQ: Queue
  HYPERDRIVE: Hyperdrive
}

const BATCH_SIZE = 100
// settleq's default.
const CONCURRENCY = 16

async function handle({ payload }: Envelope<{ waitMs: number }>): Promise<void> {
  if (payload.waitMs > 0) await scheduler.wait(payload.waitMs)
}

const settleq = createWorker((env: Env) => ({
  consumers: [{ name: 'bench', topic: 'bench', handle }],
  queues: [{ name: 'settleq', producer: env.EVENTS, dlq: { name: 'settleq-dlq', producer: env.EVENTS_DLQ } }],
  database: postgresDatabase(env.HYPERDRIVE),
}))

/** The least that a hand-written consumer does. */
async function bare(batch: MessageBatch<string>): Promise<void> {
  const messages = batch.messages.values()
  async function lane(): Promise<void> {
    for (const message of messages) {
      try {
        await handle(JSON.parse(message.body))
        message.ack()
      } catch {
        message.retry()
      }
    }
  }
  await Promise.all(Array.from({ length: CONCURRENCY }, lane))
}

export default {
  queue: (batch, env, ctx): Promise<void> => (batch.queue === 'bare' ? bare(batch) : settleq.queue(batch, env, ctx)),

  /** Delivers batches to the contender of that queue, each after the last has ended, and answers with the number of acks. */
  async fetch(request, env): Promise<Response> {
    const { queue, batches, waitMs } = await request.json<{ queue: string; batches: number; waitMs: number }>()
    const messages = Array.from({ length: BATCH_SIZE }, () => {
      const event = { event_id: crypto.randomUUID(), topic: 'bench', payload: { waitMs, text: 'x'.repeat(140) } }
      return { id: crypto.randomUUID(), timestamp: new Date(), attempts: 1, body: JSON.stringify(event) }
    })
    let acks = 0
    for (let i = 0; i < batches; i++) acks += (await env.SELF.queue(queue, messages)).explicitAcks.length
    return Response.json({ acks, sent: batches * BATCH_SIZE })
  },
} satisfies ExportedHandler<Env, string>
