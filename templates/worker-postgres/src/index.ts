import { postgresDatabase } from 'settleq/postgres'
import { createWorker } from 'settleq/worker'
import { welcome } from './consumers.ts'

interface Env {
  EVENTS: Queue
  EVENTS_DLQ: Queue
  HYPERDRIVE: Hyperdrive
}

export default createWorker((env: Env) => ({
  consumers: [welcome],
  queues: [
    {
      name: 'my-app-events',
      producer: env.EVENTS,
      dlq: { name: 'my-app-events-dlq', producer: env.EVENTS_DLQ },
      // The max_retries of wrangler.toml, which a Worker cannot read.
      maxRetries: 10,
    },
  ],
  database: postgresDatabase(env.HYPERDRIVE),
}))
