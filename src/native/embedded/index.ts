import { AsyncLocalStorage } from 'node:async_hooks'
import { existsSync } from 'node:fs'
import { resolve } from 'node:path'
import type { Duplex } from 'node:stream'
import postgres from 'postgres'
import { nameOption } from '../../core/options.ts'
import { SettleqError } from '../../ports/index.ts'
import { type PostgresDatabase, type SchemaOptions, singleClientDatabase } from '../../postgres/database.ts'
import { dataFolder } from './data-folder.ts'
import { EmbeddedServer } from './server.ts'

// Spelt out, because the driver fills each gap from PG* variables that are meant for some other server.
const CLIENT_OPTIONS = {
  host: 'embedded',
  port: 5432,
  user: 'postgres',
  database: 'postgres',
  ssl: false,
  channel_binding: 'disable',
  require_auth: 'none',
  target_session_attrs: 'any',
  max: 1,
  connect_timeout: 0,
  idle_timeout: 0,
  query_timeout: 0,
  max_lifetime: null,
  backoff: false,
  onnotice: (): void => {},
} as const

const CLOSING_SECONDS = 1

/** Postgres inside this process, kept in `folder`. It starts on first use, and holds the folder until it is closed. */
export function embeddedDatabase(folder: string, options: SchemaOptions = {}): PostgresDatabase {
  const path = resolve(nameOption('The folder of an embedded database', folder))
  const server = new EmbeddedServer(path)
  let closed = Promise.resolve()

  return singleClientDatabase(
    () => {
      const predecessorClosed = closed
      async function socket(): Promise<Duplex> {
        await predecessorClosed
        if (options.migrate !== 'check' || existsSync(dataFolder(path))) return server.connect()
        throw new SettleqError(
          'MIGRATIONS_MISSING',
          `There is no embedded database in ${path}. Check the folder's name, or run \`settleq migrate\` to create one.`,
        )
      }
      const sql = postgres({ ...CLIENT_OPTIONS, socket })
      return {
        sql,
        close(): Promise<void> {
          const closing = predecessorClosed
            .then(() => sql.end({ timeout: CLOSING_SECONDS }))
            .finally(() => server.close())
          closed = closing.catch(() => {})
          return closing
        },
      }
    },
    new AsyncLocalStorage(),
    options,
  )
}
