import type { Database } from '../ports/index.ts'

const uses = new WeakMap<Database, { users: number; toClose: boolean }>()

/**
 * Counts one more user of a database, and returns the way to leave. Only the user that made the database has it
 * closed, and that waits for the last to leave, so that no service cuts off another.
 */
export function retainDatabase(database: Database, owned: boolean): () => Promise<void> {
  const use = uses.get(database) ?? { users: 0, toClose: false }
  uses.set(database, use)
  use.users++
  use.toClose ||= owned
  return async () => {
    if (--use.users > 0) return
    uses.delete(database)
    if (use.toClose) await database.close()
  }
}
