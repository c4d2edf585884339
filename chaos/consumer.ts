// One consumer process of the chaos run.
import { setTimeout as sleep } from 'node:timers/promises'
import { ConsumerError, type Context, defineConsumer, type Envelope, type SettleqError } from 'settleq'
import { createService } from 'settleq/native'
import { transactional } from 'settleq/postgres'
import { Ledger } from './ledger.ts'
import { EXIT_CODES, LEASE_MS, type Script, type Transfer } from './plan.ts'

const [database, ledgerPath] = process.argv.slice(2)
const ledger = new Ledger(ledgerPath as string)

const scripted = defineConsumer({
  name: 'scripted',
  topic: 'job',
  async handle({ event_id, payload }: Envelope<Script>, { attempt }: Context): Promise<void> {
    ledger.write('start', event_id)
    if (payload.exit) process.exit(EXIT_CODES.poisoned)
    // Only a real failure uses an attempt. The audit finds this as a healthy message among the dead letters.
    if (attempt > 1 + (payload.failures ?? 0)) throw ConsumerError.permanent(`attempt ${attempt} had no cause`)
    if (payload.ms) await sleep(payload.ms)
    if (payload.refuse) throw ConsumerError.permanent('refused')
    if (attempt <= (payload.failures ?? 0)) throw new Error('not yet')
    ledger.write('done', event_id)
  },
})

const bank = defineConsumer({
  name: 'bank',
  topic: 'transfer',
  handle: transactional<Transfer>(async ({ event_id, payload: { from, to, amount } }, { sql }) => {
    ledger.write('start', event_id)
    // Lowest account first, so that two transfers cannot deadlock.
    for (const account of from < to ? [from, to] : [to, from]) {
      await sql`update accounts set balance = balance + ${account === to ? amount : -amount} where id = ${account}`
    }
    ledger.write('done', event_id)
  }),
})

const service = createService({
  database,
  queues: [
    { name: 'jobs', consumers: [scripted] },
    { name: 'ordered', consumers: [scripted], ordered: true },
    { name: 'transfers', consumers: [bank], concurrency: 4 },
  ],
  lease: LEASE_MS,
  retry: { delay: '100ms', factor: 3 },
  logger: { info() {}, warn() {}, error() {} },
})

const running = service.run()
// As any service would, one that is started during an outage ends, and its supervisor tries again.
await Promise.race([service.start(), running]).catch((error: unknown) => {
  if ((error as SettleqError).code !== 'E4001') throw error
  process.exit(EXIT_CODES.couldNotStart)
})
console.log('ready')
await running
