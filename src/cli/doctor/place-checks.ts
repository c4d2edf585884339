import { ERROR_CODES, SettleqError } from '../../ports/index.ts'
import { type Api, ApiRefusal, withApi } from '../api.ts'
import { EXIT, exitCodeFor, reasonOf } from '../failure.ts'
import { hasDatabase, namedDatabase, type PlaceOptions, serviceUrl } from '../place.ts'
import { type Finding, passed, problem } from './finding.ts'
import type { WranglerConfig } from './wrangler-config.ts'

/** Reads one dead letter, which works only if the database is there and migrated. */
export async function checkPlace(options: PlaceOptions, config: WranglerConfig | undefined): Promise<Finding[]> {
  const remote = serviceUrl(options) !== undefined
  if (!remote && !hasOwnDatabase(options, config)) {
    return [problem('skipped', 'database', 'The database was not checked.', 'Name it with --database or --url.')]
  }
  try {
    return await withApi(options, async (api) => {
      await api.get('dead-letters', { limit: 1 })
      const database = passed('database', `The dead letters at ${api.place} can be read, and the schema is current.`)
      return remote ? [database, await checkLiveTestRoutes(api)] : [database]
    })
  } catch (error) {
    if (exitCodeFor(error) === EXIT.usage && !(error instanceof ApiRefusal)) throw error
    const missing = error instanceof SettleqError && error.code === ERROR_CODES.MIGRATIONS_MISSING
    if (!missing) return [{ level: 'error', check: 'database', message: reasonOf(error) }]
    return [problem('error', 'migrations', reasonOf(error), 'Run: npx settleq migrate')]
  }
}

async function checkLiveTestRoutes(api: Api): Promise<Finding> {
  try {
    await api.tryTestRoutes()
  } catch (error) {
    if (!(error instanceof ApiRefusal && error.status === 404)) throw error
    return passed('test-routes', `Test routes are off at ${api.place}.`)
  }
  const fix = 'Replace TEST_ROUTES=on with ADMIN_ROUTES=on.'
  return problem('error', 'test-routes', `Test routes are on at ${api.place}.`, fix)
}

/** A database that is only nearby may be another program's. A Worker uses no folder, and on D1 no DATABASE_URL. */
function hasOwnDatabase(options: PlaceOptions, config: WranglerConfig | undefined): boolean {
  if (!config) return hasDatabase(options)
  return (config.hyperdrive.length > 0 ? namedDatabase(options) : options.database) !== undefined
}
