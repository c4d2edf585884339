import { postgresDatabase } from 'settleq/postgres'
import { migrate } from '../../examples/activity/migrate.ts'
import { createDatabase } from '../../test/support/database.ts'
import { contract } from '../contract.ts'
import { CLOUDFLARE_LACKS, launchWorker } from '../launch-worker.ts'

contract('worker-pg', {
  info: { runtime: 'worker', queue: 'cloudflare', store: 'postgres' },
  lacks: CLOUDFLARE_LACKS,
  async launch(variables) {
    const url = await createDatabase()
    const database = postgresDatabase(url)
    await migrate(database).finally(() => database.close())
    return launchWorker(url, variables)
  },
})
