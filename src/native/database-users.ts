import type { Database } from '../ports/index.ts'

const users = new WeakMap<Database, number>()

/**
 * Counts one more user of a database, and returns the way to leave. The last to leave closes its connections,
 * so that the process can end and no service cuts off another. A later use opens them again.
 */
export function retainDatabase(database: Database): () => Promise<void> {
  users.set(database, (users.get(database) ?? 0) + 1)
  return async () => {
    const left = (users.get(database) as number) - 1
    users.set(database, left)
    if (left === 0) await database.close()
  }
}
