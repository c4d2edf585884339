import { type OpenOptions, openDatabase } from '../native/open-database.ts'
import { ERROR_CODES, SettleqError } from '../ports/errors.ts'
import type { PostgresDatabase } from '../postgres/index.ts'
import { withOutcome } from './failure.ts'

/** For a spec from `databaseSpec`, which is never a memory database. */
export function openStore(spec: string, migrate: OpenOptions['migrate']): PostgresDatabase {
  return openDatabase(spec, { migrate }) as PostgresDatabase
}

/** Creates and migrates nothing: a database that is not ready is an error. */
export async function openExisting(spec: string): Promise<PostgresDatabase> {
  const database = openStore(spec, 'check')
  try {
    await database.deadLetters.lastId()
    return database
  } catch (error) {
    await database.close()
    const locked = error instanceof SettleqError && error.code === ERROR_CODES.FOLDER_LOCKED
    throw locked ? withOutcome(error, 'To reach a running service, pass --url.') : error
  }
}
