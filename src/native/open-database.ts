import type { Sql } from 'postgres'
import { invalidOption } from '../core/options.ts'
import { memoryDatabase } from '../memory/database.ts'
import { type Database, SettleqError } from '../ports/index.ts'
import { type PostgresDatabase, postgresDatabase } from '../postgres/index.ts'
import { embeddedDatabase } from './embedded/index.ts'

/** `postgres://…`, `embedded:<folder>`, `memory:`, your own `postgres` client, or a database object. */
export type DatabaseSpec = string | Sql | Database

export interface OpenOptions {
  /** `'auto'`, the default, applies missing migrations. `'check'` refuses to work without them. */
  migrate?: 'auto' | 'check'
}

const EMBEDDED = 'embedded:'

/** The database that `spec` names. It connects on first use. */
export function openDatabase(
  spec: `postgres${string}` | `embedded:${string}` | Sql,
  options?: OpenOptions,
): PostgresDatabase
export function openDatabase(spec: DatabaseSpec, options?: OpenOptions): Database
export function openDatabase(spec: DatabaseSpec, options: OpenOptions = {}): Database {
  const { migrate = 'auto' } = options
  if (migrate !== 'auto' && migrate !== 'check') throw invalidOption('migrate', "'auto' or 'check'", migrate)
  if (typeof spec === 'function') return postgresDatabase(spec, { migrate })
  if (typeof spec === 'object' && spec?.deadLetters) {
    if (options.migrate === undefined) return spec
    throw new SettleqError('INVALID_OPTION', 'migrate cannot change a database object. Set it where that is made.')
  }
  const text = typeof spec === 'string' ? spec.trim() : ''
  if (/^postgres(ql)?:\/\//.test(text)) return postgresDatabase(text, { migrate })
  if (text.startsWith(EMBEDDED) && text !== EMBEDDED) return embeddedDatabase(text.slice(EMBEDDED.length), { migrate })
  if (text === 'memory:') return memoryDatabase()
  // The value is not repeated: it may hold a password.
  throw new SettleqError(
    'INVALID_OPTION',
    "database must be 'postgres://…', 'embedded:<folder>', 'memory:', a client of the postgres package or a database object.",
  )
}
