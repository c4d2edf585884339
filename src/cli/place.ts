import { existsSync } from 'node:fs'
import { SettleqError } from '../ports/errors.ts'

export interface PlaceOptions {
  url?: string
  token?: string
  database?: string
  resources?: string
}

export const DEFAULT_QUEUE = 'events'
const DEFAULT_FOLDER = '.settleq'

/** The service to talk to, or undefined to go straight to the database. Any flag beats a variable. */
export function serviceUrl({ url, database, resources }: PlaceOptions): string | undefined {
  if (url && resources) {
    throw new SettleqError('INVALID_OPTION', '--resources cannot be used with --url: a service has its own queues.')
  }
  return url ?? (database || resources ? undefined : process.env.SETTLEQ_URL || undefined)
}

/** The database that was named, if one was. */
export function namedDatabase({ database }: PlaceOptions): string | undefined {
  return database ?? (process.env.DATABASE_URL || undefined)
}

export function hasDatabase(options: PlaceOptions): boolean {
  return namedDatabase(options) !== undefined || existsSync(DEFAULT_FOLDER)
}

/** The default folder counts only once a service has made it, so that a forgotten flag does not start a new one. */
export function databaseSpec(options: PlaceOptions): string {
  const spec = namedDatabase(options) ?? `embedded:${DEFAULT_FOLDER}`
  if (spec.trim() === 'memory:') {
    throw new SettleqError('INVALID_OPTION', 'A memory database lives inside its service. Reach it with --url.')
  }
  if (hasDatabase(options)) return spec
  throw new SettleqError(
    'INVALID_OPTION',
    `No database is named, and there is no ${DEFAULT_FOLDER} folder here. Pass --database or --url, or set DATABASE_URL.`,
  )
}

/** For messages: where it is, with no user, password or parameters. */
export function describePlace(spec: string): string {
  if (spec.startsWith('embedded:')) return spec
  const url = URL.parse(spec)
  return url ? `${url.protocol}//${url.host}${url.pathname}` : 'the database'
}
