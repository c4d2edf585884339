import type { Database } from 'settleq'
import { d1Database } from 'settleq/d1'
import { postgresDatabase } from 'settleq/postgres'
import { memoryDatabase } from 'settleq/worker'
import type { Variables } from './app.ts'
import { type ActivityStore, memoryStore, sqlStore } from './store.ts'

export interface Env extends Variables {
  QUEUE_NAME: string
  EVENTS: Queue
  EVENTS_DLQ: Queue
  HYPERDRIVE?: Hyperdrive
  DB?: D1Database
}

const isolateStore = memoryStore()

/** Dead letters and the feed share whichever database is bound. Each invocation opens its own. */
export function openStorage({ HYPERDRIVE, DB }: Env): { database: Database; store: ActivityStore } {
  if (HYPERDRIVE) {
    const database = postgresDatabase(HYPERDRIVE)
    return { database, store: sqlStore((text, params) => database.query(text, params)) }
  }
  if (!DB) return { database: memoryDatabase(), store: isolateStore }
  const store = sqlStore(async (text, params) => {
    const statement = DB.prepare(text.replaceAll('$', '?')).bind(...params)
    return (await statement.all()).results
  })
  return { database: d1Database(DB), store }
}
