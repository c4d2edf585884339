import { afterAll, beforeAll, describe, test, vi } from 'vitest'
import { createClient, unique } from './client.ts'
import { delivery } from './suite/delivery.ts'
import { failures } from './suite/failures.ts'
import { gates } from './suite/gates.ts'
import { guarantees } from './suite/guarantees.ts'
import { startUp } from './suite/start-up.ts'
import { triage } from './suite/triage.ts'
import { undecodable } from './suite/undecodable.ts'
import { webhooks } from './suite/webhooks.ts'

const { CONTRACT_URL, CONTRACT_TOKEN } = process.env

vi.setConfig({ maxConcurrency: 50 })

/**
 * The one suite. A target gives:
 * - `info`: what `/internal/info` must say.
 * - `launch(variables)`: starts a fresh copy, and resolves with `{ url, logs(), stop() }`.
 * - `lacks`: for each thing that it cannot do, the reason. Tests that need it are skipped with that reason.
 */
export function contract(name, target) {
  const token = CONTRACT_TOKEN ?? unique('token')
  const lacks = { ...target.lacks }
  if (CONTRACT_URL) lacks.control = 'a deployed service cannot be restarted, nor its logs read'
  const retry = { delayMs: 600, factor: 2 }
  const variables = {
    TEST_ROUTES: 'on',
    ADMIN_ROUTES: '',
    ADMIN_TOKEN: token,
    RETRY_DELAY: `${retry.delayMs}ms`,
    RETRY_FACTOR: String(retry.factor),
    PROBE_OPTIONS: JSON.stringify({ transactional: !lacks.transactional }),
  }

  async function launch(overrides) {
    const running = await target.launch({ ...variables, ...overrides })
    return { ...createClient(running.url, token), logs: running.logs, stop: running.stop }
  }

  const app = {}
  const kit = {
    app,
    token,
    retry,
    lacks,
    launch,
    info: target.info,
    /** `test`, skipped with the reason where the target lacks any of these. */
    needing(...features) {
      const reason = features.map((feature) => lacks[feature]).find(Boolean)
      return (title, body) => test(title, reason ? ({ skip }) => skip(reason) : body)
    },
  }

  describe(name, () => {
    beforeAll(async () => {
      Object.assign(app, CONTRACT_URL ? createClient(CONTRACT_URL.replace(/\/$/, ''), token) : await launch())
    })
    afterAll(() => app.stop?.())

    // Most of their time is spent waiting out retries, so they wait together.
    describe('running', { concurrent: true }, () => {
      for (const part of [failures, delivery, undecodable, guarantees, triage, gates]) part(kit)
    })
    webhooks(kit)
    startUp(kit)
  })
}
