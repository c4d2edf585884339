import { readFileSync } from 'node:fs'
import { dirname, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { parse } from 'smol-toml'
import { createTestHarness } from 'wrangler'

const ROOT = fileURLToPath(new URL('../..', import.meta.url))

// Otherwise wrangler prints a line for every batch.
process.env.WRANGLER_LOG ??= 'error'

/**
 * Boots a wrangler toml file in real workerd, on loopback.
 *
 * - `config`: its path from the project's root.
 * - `store`: replaces the file's database binding. `'memory'` leaves none, a `postgres://` URL is bound as HYPERDRIVE,
 *   and `'d1'` as DB. Left out, the file's own bindings stay.
 * - `vars`: added to the file's, and put before any in `.dev.vars`.
 * - `batchTimeout`: every consumer's `max_batch_timeout`, in seconds; 0 makes a test quick.
 * - `edit(config)`: any other change to the parsed file.
 */
export async function startWorker({ config = 'wrangler.stage2.toml', store, vars = {}, batchTimeout, edit } = {}) {
  const path = resolve(ROOT, config)
  const settings = structuredClone(parse(readFileSync(path, 'utf8')))
  if (store) bindStore(settings, store)
  for (const consumer of settings.queues?.consumers ?? []) {
    consumer.max_batch_timeout = batchTimeout ?? consumer.max_batch_timeout
  }
  edit?.(settings)

  const harness = createTestHarness({ root: dirname(path), workers: [{ config: settings, vars }] })
  const { url } = await harness.listen()
  const worker = harness.getWorker()
  return {
    /** Without a trailing slash. */
    url: url.origin,
    config: settings,
    /** The JSON answer to a GET, or with a body to a POST, sent with the token in `vars`. */
    async call(path, body) {
      const headers = { authorization: `Bearer ${vars.ADMIN_TOKEN}`, 'content-type': 'application/json' }
      const post = body !== undefined && { method: 'POST', body: JSON.stringify(body) }
      const response = await fetch(new URL(path, url), { headers, ...post })
      if (!response.ok) throw new Error(`${path} answered ${response.status}: ${await response.text()}`)
      return response.json()
    },
    /** The Worker's bindings: `(await env()).EVENTS_DLQ.send(body)` does what the broker's own move would. */
    env: () => worker.getEnv(),
    scheduled: (options = {}) => worker.scheduled(options),
    /** Every line that the Worker has written to its console. */
    logs: () => harness.getLogs().map(({ message }) => message),
    stop: () => harness.close(),
  }
}

function bindStore(settings, store) {
  settings.hyperdrive = []
  settings.d1_databases = []
  if (store === 'd1') {
    settings.d1_databases.push({ binding: 'DB', database_name: 'settleq', database_id: 'local' })
  } else if (store !== 'memory') {
    settings.hyperdrive.push({ binding: 'HYPERDRIVE', id: 'local', localConnectionString: store })
  }
}
