import { startPostgres } from './postgres-server.ts'

/** One throwaway server for the whole run, unless the caller names one. */
export default async function setup() {
  if (process.env.TEST_DATABASE_URL) return
  const server = await startPostgres()
  process.env.TEST_DATABASE_URL = server.url
  return () => server.destroy()
}
