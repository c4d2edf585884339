import { readFileSync } from 'node:fs'
import { type Executor, migrationScript } from 'settleq/postgres'

const name = '0001_activity.sql'

export const ACTIVITY_SCHEMA: string = readFileSync(new URL(`migrations/${name}`, import.meta.url), 'utf8')

/** Safe to run from many processes at once. The database applies settleq's own migrations first. */
export async function migrate(database: Executor): Promise<void> {
  await database.query(migrationScript({ scope: 'activity', files: [{ name, sql: ACTIVITY_SCHEMA }] }))
}
