// The application of the dashboard's tests, on Node and on the Worker. It fails in three ways.
import { ConsumerError, defineConsumer } from 'settleq'

export const BASE_PATH = '/ops/queue'
export const TOKEN = 'night-shift!token'

function vatRate(customer) {
  return customer.address.country === 'DE' ? 0.19 : 0.2
}

export function priceInvoice({ customer, total_cents }) {
  return Math.round(total_cents * (1 + vatRate(customer)))
}

export function deliverWebhook({ endpoint, delivery }) {
  const cause = Object.assign(new Error(`connect ETIMEDOUT after ${5_000 + (delivery % 90)} ms`), { code: 'ETIMEDOUT' })
  throw ConsumerError.transient(`Delivery ${delivery} to ${endpoint} timed out`, { cause })
}

export function refund({ charge, amount_cents }) {
  if (amount_cents > 10_000) throw ConsumerError.permanent(`Refund of ${amount_cents} cents exceeds charge ${charge}`)
}

export function createBilling() {
  const state = { fixed: false, handled: 0 }
  const consumer = (name, topic, work) =>
    defineConsumer({
      name,
      topic,
      handle({ payload }) {
        work(payload)
        state.handled++
      },
    })

  return {
    options: {
      consumers: [
        consumer('invoices', 'invoice.created', (invoice) =>
          priceInvoice(state.fixed ? { ...invoice, customer: { address: {}, ...invoice.customer } } : invoice),
        ),
        consumer('webhooks', 'webhook.due', deliverWebhook),
        consumer('refunds', 'refund.requested', refund),
        consumer('echo', 'echo', ({ message }) => {
          throw ConsumerError.permanent(message, { cause: Object.assign(new Error(message), { name: message }) })
        }),
      ],
      retry: { maxAttempts: 1 },
      http: { routes: 'test', token: TOKEN, basePath: BASE_PATH },
      logger: { debug() {}, info() {}, warn() {}, error() {} },
    },
    /** A POST stands for deploying the fix for invoices. */
    routes(request) {
      if (request.method === 'POST') state.fixed = true
      return Response.json(state)
    },
  }
}
