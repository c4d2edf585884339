import { PgBoss } from 'pg-boss'
import type { Client, Payload } from './client.ts'

const BEST = { batchSize: 500, burstWhenBatchFull: true, pollingIntervalSeconds: 0.5, localConcurrency: 2 }
const UNSETTLED = "select from pgboss.job where state in ('created', 'active') and start_after <= now() limit 1"

export async function open(connectionString: string): Promise<Client> {
  const boss = new PgBoss({ connectionString, useListenNotify: true, max: 32 })
  boss.on('error', console.error)
  await boss.start()
  await boss.createQueue('bench', { notify: true })
  return {
    send: (payload) => boss.send('bench', payload),
    sendBatch: (payloads) =>
      boss.insert(
        'bench',
        payloads.map((data) => ({ data })),
      ),
    consume: (handle) =>
      boss.work<Payload>('bench', BEST, async (jobs) => {
        for (const { data } of jobs) handle(data)
      }),
    isSettled: async () => (await boss.getDb().executeSql(UNSETTLED)).rows.length === 0,
    close: () => boss.stop({ graceful: false }),
  }
}
