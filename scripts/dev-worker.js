import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { postgresDatabase } from 'settleq/postgres'
import { migrate } from '../examples/activity/migrate.ts'
import { startPostgres } from '../test/support/postgres-server.ts'
import { demoVariables, thingsToTry } from './try-it.js'

const PASSED_ON = ['TEST_ROUTES', 'ADMIN_ROUTES', 'ADMIN_TOKEN', 'RETRY_DELAY', 'RETRY_FACTOR', 'PROBE_OPTIONS']

const env = demoVariables()
const stop = new AbortController()
// Handled, so that the throwaway server is always removed.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => stop.abort())

const server = env.DATABASE_URL ? undefined : await startPostgres()
try {
  const url = server?.url ?? env.DATABASE_URL
  const database = postgresDatabase(url)
  await migrate(database).finally(() => database.close())
  if (!stop.signal.aborted) process.exitCode = await runWrangler(url)
} finally {
  await server?.destroy()
}

async function runWrangler(databaseUrl) {
  const vars = PASSED_ON.filter((name) => env[name] !== undefined).flatMap((name) => ['--var', `${name}:${env[name]}`])
  const address = ['--ip', env.HOST || '127.0.0.1', '--port', env.PORT || '8787']
  const wrangler = spawn('node_modules/.bin/wrangler', ['dev', ...address, ...vars, ...process.argv.slice(2)], {
    stdio: ['inherit', 'inherit', 'inherit', 'ipc'],
    env: { ...process.env, CLOUDFLARE_HYPERDRIVE_LOCAL_CONNECTION_STRING_HYPERDRIVE: databaseUrl },
  })
  stop.signal.onabort = () => wrangler.kill()
  wrangler.once('message', (message) => {
    const { ip, port } = JSON.parse(message)
    console.log(thingsToTry(`http://${ip}:${port}`, env))
  })
  const [code] = await once(wrangler, 'exit')
  return stop.signal.aborted ? 0 : code
}
