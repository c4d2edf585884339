import { randomUUID } from 'node:crypto'
import postgres from 'postgres'
import { postgresDatabase } from 'settleq/postgres'
import { expect } from 'vitest'
import { buildDeadLetter } from '../../src/core/dead-letter.ts'
import { deliverWebhook, priceInvoice, refund } from './billing.ts'

const CAUSES = {
  invoices: {
    topic: 'invoice.created',
    reason: 'exhausted',
    work: priceInvoice,
    payload: (n) => ({
      invoice: `INV-${n}`,
      customer: { id: 7_000 + (n % 911) },
      total_cents: 900 + n,
      currency: 'EUR',
    }),
  },
  webhooks: {
    topic: 'webhook.due',
    reason: 'exhausted',
    work: deliverWebhook,
    payload: (n) => ({ endpoint: 'hooks.partner.example', delivery: n }),
  },
  refunds: {
    topic: 'refund.requested',
    reason: 'permanent',
    work: refund,
    payload: (n) => ({ charge: `ch_3Q${n}`, amount_cents: 10_001 + (n % 7_919) }),
  },
}

let serial = 40_000

function eventOf(consumer) {
  const { topic, payload } = CAUSES[consumer]
  return { event_id: `evt_${++serial}`, topic, payload: payload(serial) }
}

/** The letter that the consumer's failure would leave. `change` replaces parts of the failure. */
export function letterOf(consumer, change = {}) {
  const { reason, work } = CAUSES[consumer]
  const event = eventOf(consumer)
  const { body = JSON.stringify(event), ...rest } = change
  try {
    work(event.payload)
  } catch (error) {
    const message = { id: randomUUID(), body, attempt: reason === 'exhausted' ? 4 : 1 }
    return buildDeadLetter({ queue: 'billing', message, event, consumer, reason, error, ...rest })
  }
  throw new Error(`${consumer} did not fail`)
}

export async function record(target, letters) {
  const database = postgresDatabase(target.databaseUrl)
  try {
    for (let from = 0; from < letters.length; from += 2_000) {
      await database.deadLetters.record(letters.slice(from, from + 2_000))
    }
  } finally {
    await database.close()
  }
}

export async function withSql(target, work) {
  const sql = postgres(target.databaseUrl, { max: 1 })
  return work(sql).finally(() => sql.end())
}

/** The last hour's letters are written to the store. The newest of each cause fails for real, through the queue. */
export async function stageIncident(target, counts) {
  const letters = Object.entries(counts).flatMap(([consumer, count]) => lettersOf(consumer, count - 1))
  await record(target, letters)
  await withSql(target, async (sql) => {
    await sql`
      with draws as (select id, id * 0.6180339887 % 1 as a, id * 0.4142135623 % 1 as b from settleq.dead_letters)
      update settleq.dead_letters letter set received_at = now() - interval '1 minute' * case consumer
        when 'invoices' then 26 * a ^ 0.8
        when 'webhooks' then 14 + 22 * (a + b)
        else 66 * a
      end
      from draws where draws.id = letter.id`
    await sql`analyze settleq.dead_letters`
  })
  await target.call('inject-event', JSON.stringify(Object.keys(counts).map(eventOf)))
  await expect.poll(() => target.count()).toBe(letters.length + Object.keys(counts).length)
}

export const lettersOf = (consumer, count) => Array.from({ length: count }, () => letterOf(consumer))
