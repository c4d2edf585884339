import { Hono } from 'hono/tiny'
import { getPath } from 'hono/utils/url'
import { listGroups, listLetters, showLetter } from '../core/triage/browse.ts'
import { readTimeline } from '../core/triage/timeline.ts'
import { SettleqError } from '../ports/index.ts'
import type { Health, Info } from './api.ts'
import { dashboardResponse } from './dashboard/page.ts'
import { actionRoute, queryRoute, storeOf } from './dead-letters.ts'
import { errorResponse, failureResponse, jsonResponse, PRIVATE_HEADERS } from './errors.ts'
import { openFor, withToken } from './gate.ts'
import { injectEvents, queueRaw } from './inject.ts'
import { limitBody } from './input.ts'
import { Metrics } from './metrics.ts'
import type { AppContext, AppEnv, AppOptions } from './options.ts'
import { readGauges, readStats } from './stats.ts'

interface HttpApp {
  /** It never rejects. */
  readonly fetch: (request: Request) => Promise<Response>
}

let routes: Hono<AppEnv> | undefined

/** The routes are built once and take the options with each request, because a Worker makes its options every time. */
export function createApp(options: AppOptions): HttpApp {
  return {
    async fetch(request: Request): Promise<Response> {
      routes ??= buildRoutes()
      return routes.fetch(request, options)
    },
  }
}

function buildRoutes(): Hono<AppEnv> {
  const test = openFor('test')
  const admin = openFor('test', 'admin')
  const app = new Hono<AppEnv>({ getPath: (request, { env } = {}) => pathWithin(request, env?.http.basePath ?? '') })

  app.get('/healthz', health)
  app.post('/internal/inject-event', test, withToken, limitBody, injectEvents)
  app.post('/internal/probes/queue-raw', test, withToken, limitBody, queueRaw)
  app.get('/internal/dashboard', admin, () => dashboardResponse())
  app.get('/internal/info', admin, withToken, info)
  app.get('/internal/stats', admin, withToken, async (c) => jsonResponse(await readStats(c.env)))
  app.get('/internal/metrics', admin, withToken, scrape)
  app.get('/internal/dead-letters', admin, withToken, queryRoute(listLetters))
  app.get('/internal/dead-letters/groups', admin, withToken, queryRoute(listGroups))
  app.get('/internal/dead-letters/timeline', admin, withToken, queryRoute(readTimeline))
  app.get('/internal/dead-letters/:id', admin, withToken, async (c) =>
    jsonResponse(await showLetter(storeOf(c), c.req.param('id'))),
  )
  for (const name of ['replay', 'discard', 'purge'] as const) {
    app.post(`/internal/dead-letters/${name}`, admin, withToken, limitBody, actionRoute(name))
  }

  app.notFound(() => errorResponse(new SettleqError('NOT_FOUND', 'There is no such route, or it is not turned on.')))
  app.onError((error, c) => failureResponse(error, c.env.application.observer))
  return app
}

function pathWithin(request: Request, basePath: string): string {
  const path = getPath(request)
  return path.startsWith(`${basePath}/`) ? path.slice(basePath.length) : '/'
}

function health(c: AppContext): Response {
  const trouble = c.env.health?.()
  return trouble ? errorResponse(new SettleqError('NOT_RUNNING', trouble)) : jsonResponse<Health>({ status: 'ok' })
}

function info({ env: { runtime, queues, database } }: AppContext): Response {
  return jsonResponse<Info>({ runtime, queue: queues[0]?.kind ?? null, store: database?.kind ?? null })
}

async function scrape({ env }: AppContext): Promise<Response> {
  const { metrics = new Metrics() } = env
  const queues = await readGauges(env)
  const headers = { ...PRIVATE_HEADERS, 'content-type': 'text/plain; version=0.0.4; charset=utf-8' }
  return new Response(metrics.render(queues), { headers })
}
