import { describe, expect, onTestFinished, test } from 'vitest'
import { expectWait, probe, unique } from '../client.ts'
import { ADMIN_ROUTES, expectStatus, GUARDED_ROUTES, TEST_ROUTES } from './gates.ts'
import { expectOrderByKey } from './guarantees.ts'

const REFUSABLE = {
  transactional: { transactional: true },
  order: { ordered: true },
  breaker: { breaker: true },
  rateLimit: { rateLimit: { limit: 1, per: '1s' } },
}

/** What depends on how the service is started. Each test has a copy of its own. */
export function startUp({ info, lacks, launch, needing }) {
  async function start(variables) {
    const app = await launch(variables)
    onTestFinished(app.stop)
    return app
  }
  const withOptions = (options) => ({ PROBE_OPTIONS: JSON.stringify(options) })

  describe('started otherwise', () => {
    needing('control', 'production')('with routes off, each is 404', async () => {
      const app = await start({ TEST_ROUTES: '' })
      await expectStatus(app, [...TEST_ROUTES, ...ADMIN_ROUTES, ['/internal/dashboard']], 404)
      await expectStatus(app, [['/healthz']], 200)
    })

    needing('control', 'production')('with admin routes on, test routes are 404', async () => {
      const app = await start({ TEST_ROUTES: '', ADMIN_ROUTES: 'on' })
      await expectStatus(app, TEST_ROUTES, 404)
      await expectStatus(app, ADMIN_ROUTES, 200)
    })

    needing('control')('with no token set, nobody gets in', async () => {
      const app = await start({ ADMIN_TOKEN: '' })
      for (const bearer of [null, '', 'undefined']) await expectStatus(app, GUARDED_ROUTES, 401, { bearer })
    })

    needing('control', 'breaker')('with the breaker on, an outage makes no dead letters', async () => {
      const breaker = { threshold: 3, cooldown: '100ms', maxCooldown: '200ms' }
      const app = await start({ RETRY_DELAY: '100ms', RETRY_FACTOR: '1', ...withOptions({ breaker }) })
      const project_id = unique('project')
      // Long enough for four attempts, even where a delay is a whole second.
      const until = Date.now() + 4500
      const events = Array.from({ length: 30 }, () => probe({ project_id, fail: 'transient', until }))
      await app.inject(events)
      await app.untilActivity(project_id, 30)
      const runs = (await Promise.all(events.map(app.runs))).flat()
      expect(runs.filter(({ started }) => started < until).length).toBeGreaterThanOrEqual(breaker.threshold)
      expect(await app.letters({})).toEqual([])
    })

    needing('control', 'rateLimit')('a rate limit spaces the handlers', async () => {
      const app = await start(withOptions({ rateLimit: { limit: 2, per: '400ms' } }))
      const project_id = unique('project')
      const events = Array.from({ length: 7 }, () => probe({ project_id }))
      const sent = { ended: Date.now() }
      await app.inject(events)
      await app.untilActivity(project_id, 7)
      const runs = (await Promise.all(events.map(app.runs))).flat().sort((a, b) => a.started - b.started)
      for (const [index, run] of runs.entries()) expectWait(sent, run, Math.floor(index / 2) * 400)
    })

    test("on Cloudflare, one key's messages within a batch run one at a time", async ({ skip }) => {
      skip(info.queue !== 'cloudflare' || !!lacks.control, 'only the local Cloudflare broker makes one send one batch')
      const app = await start()
      const [project_id, key] = [unique('project'), unique('key')]
      const events = Array.from({ length: 4 }, () => probe({ project_id, sleep_ms: 100 }, { key }))
      await app.inject(events)
      await app.untilActivity(project_id, 4)
      const runs = (await Promise.all(events.map(app.runs))).flat()
      for (const index of [1, 2, 3]) expectWait(runs[index - 1], runs[index], 0)
    })

    test('on a FIFO queue, events with one key run in order', async ({ skip }) => {
      skip(info.queue !== 'sqs' || !!lacks.control, 'only the SQS launcher has a FIFO queue to offer')
      await expectOrderByKey(await start({ fifo: true, ...withOptions({ ordered: true }) }))
    })

    // A Worker has no start: it builds its options in each invocation, and fails that.
    async function refusal(variables) {
      let app
      try {
        app = await start(variables)
      } catch (error) {
        return error.message
      }
      expect((await app.request('/healthz')).status).toBeGreaterThanOrEqual(500)
      await expect.poll(app.logs).not.toEqual([])
      return app.logs().join('\n')
    }

    for (const [feature, options] of Object.entries(REFUSABLE)) {
      if (!lacks[feature]) continue
      needing('control')(`asking for ${feature} is refused at the start`, async () => {
        expect(await refusal(withOptions(options))).toContain('E0003')
      })
    }

    test('a memory store behind a durable queue is refused without test routes', async ({ skip }) => {
      skip(!!lacks.control || !lacks.production, lacks.control ?? 'this target is not such a pair')
      expect(await refusal({ TEST_ROUTES: '' })).toContain('E0004')
    })
  })
}
