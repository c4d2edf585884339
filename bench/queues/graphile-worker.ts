import { Logger, makeWorkerUtils, type Runner, run } from 'graphile-worker'
import type { Client, Payload } from './client.ts'

const BEST = {
  concurrentJobs: 24,
  maxPoolSize: 26,
  localQueue: { size: 500 },
  completeJobBatchDelay: 0,
  failJobBatchDelay: 0,
}
const UNSETTLED = `
  select from graphile_worker._private_jobs
  where locked_at is not null or (attempts = 0 and run_at <= now()) limit 1`

export async function open(connectionString: string): Promise<Client> {
  const options = { connectionString, logger: new Logger(() => () => {}), preset: { worker: BEST } }
  const utils = await makeWorkerUtils(options)
  let runner: Runner | undefined
  await utils.migrate()
  return {
    send: (payload) => utils.addJob('bench', payload),
    sendBatch: (payloads, { delayMs, keyOf, oneAttempt } = {}) =>
      utils.addJobs(
        payloads.map((payload) => ({
          identifier: 'bench',
          payload,
          runAt: delayMs ? new Date(Date.now() + delayMs) : undefined,
          queueName: keyOf?.(payload),
          maxAttempts: oneAttempt ? 1 : undefined,
        })),
      ),
    async consume(handle) {
      const taskList = { bench: async (payload: unknown): Promise<void> => handle(payload as Payload) }
      runner = await run({ ...options, taskList, noHandleSignals: true })
    },
    isSettled: async () => (await utils.withPgClient((client) => client.query(UNSETTLED))).rowCount === 0,
    async close() {
      await runner?.stop()
      await utils.release()
    },
  }
}
