import { unstable_splitSqlQuery } from 'wrangler'
import { ACTIVITY_SCHEMA } from '../../examples/activity/migrate.ts'
import { contract } from '../contract.ts'
import { CLOUDFLARE_LACKS, launchWorker } from '../launch-worker.ts'

contract('worker-d1', {
  info: { runtime: 'worker', queue: 'cloudflare', store: 'd1' },
  lacks: { ...CLOUDFLARE_LACKS, transactional: 'D1 cannot hold a transaction open while a handler runs' },
  async launch(variables) {
    const worker = await launchWorker('d1', variables)
    const { DB } = await worker.env()
    for (const statement of unstable_splitSqlQuery(ACTIVITY_SCHEMA)) await DB.prepare(statement).run()
    return worker
  },
})
