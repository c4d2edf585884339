import { ERROR_CODES, SettleqError } from '../../ports/index.ts'
import { type Api, ApiRefusal, withApi } from '../api.ts'
import { reasonOf } from '../failure.ts'
import { hasDatabase, type PlaceOptions, serviceUrl } from '../place.ts'
import { type Finding, passed, problem } from './finding.ts'

/** Reads one dead letter, which works only if the database is there and migrated. */
export async function checkPlace(options: PlaceOptions): Promise<Finding[]> {
  const remote = serviceUrl(options) !== undefined
  if (!remote && !hasDatabase(options)) {
    return [problem('skipped', 'database', 'The database was not checked.', 'Name it with --database or --url.')]
  }
  try {
    return await withApi(options, async (api) => {
      await api.get('dead-letters', { limit: 1 })
      const database = passed('database', `The dead letters at ${api.place} can be read, and the schema is current.`)
      return remote ? [database, await checkLiveTestRoutes(api)] : [database]
    })
  } catch (error) {
    const missing = error instanceof SettleqError && error.code === ERROR_CODES.MIGRATIONS_MISSING
    if (!missing) return [{ level: 'error', check: 'database', message: reasonOf(error) }]
    return [problem('error', 'migrations', reasonOf(error), 'Run: npx settleq migrate')]
  }
}

async function checkLiveTestRoutes(api: Api): Promise<Finding> {
  // An empty list sends nothing.
  const answer = await api.post('inject-event', '[]').catch((error: unknown) => {
    if (error instanceof ApiRefusal) return error
    throw error
  })
  if (answer instanceof ApiRefusal && answer.status === 404)
    return passed('test-routes', `Test routes are off at ${api.place}.`)
  return problem(
    'error',
    'test-routes',
    `Test routes are on at ${api.place}.`,
    'Replace TEST_ROUTES=on with ADMIN_ROUTES=on.',
  )
}
