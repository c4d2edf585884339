import { assemble } from '../core/application.ts'
import { systemClock } from '../core/clock.ts'
import { fieldsOption, invalidOption, nameOption } from '../core/options.ts'
import { flowControl } from '../engine/flow.ts'
import type { Runner } from '../engine/runner.ts'
import type { Stats } from '../http/api.ts'
import { createApp, Metrics, readStats, resolveHttp } from '../http/index.ts'
import type { Database, Producer } from '../ports/index.ts'
import { leaseOption } from './adopt.ts'
import { listen } from './server.ts'
import { SERVICE_FIELDS, type ServiceOptions } from './service-options.ts'
import { openQueue, type PlannedQueue } from './service-runners.ts'
import { Session } from './session.ts'
import { budgetOption, runManaged, shutdownPlan, stopWithin } from './shutdown.ts'
import { chooseStorage } from './storage.ts'

export interface Service extends Producer {
  /** Where the server listens, while it does. */
  readonly url: string | undefined
  readonly database: Database | undefined
  /** Resolves once it is consuming. It listens for no signal. */
  start(): Promise<void>
  /** Starts, and resolves when a signal or `stop` has ended it. */
  run(): Promise<{ reason: 'signal' | 'stop' }>
  /** Starts no more handlers until `resume`. Those that are running go on. Before `start`, it starts paused. */
  pause(): Promise<void>
  resume(): Promise<void>
  /** Pauses, and resolves when nothing is in flight. */
  drain(): Promise<void>
  /** Drains and closes what it opened. With `timeout`, it gives up as a spent shutdown budget does. */
  stop(options?: { timeout?: string }): Promise<void>
  stats(): Promise<Stats>
  /** The HTTP app, for a server of your own. */
  fetch(request: Request): Promise<Response>
}

/** Checks the options and does no I/O: that begins with `start`, `run` or the first `send`. */
export function createService<Deps = unknown>(options: ServiceOptions<Deps> = {}): Service {
  const { port, routes } = fieldsOption('The argument of createService', options, SERVICE_FIELDS)
  if (port !== undefined && !(Number.isInteger(port) && port >= 0 && port <= 65_535)) {
    throw invalidOption('port', 'an integer from 0 to 65535', port)
  }
  if (routes !== undefined && typeof routes !== 'function') throw invalidOption('routes', 'a function', routes)
  const host = nameOption('host', options.host ?? '127.0.0.1')
  const http = resolveHttp(options.http, process.env)
  const metrics = http.routes === 'off' ? undefined : new Metrics()
  const { database, ownsDatabase, queues } = chooseStorage(options, http.routes === 'test')
  const application = assemble(options, {
    clock: systemClock,
    database,
    metrics: metrics?.observe,
    queues: queues.map(({ entry, sink, adapter }) => {
      const { name, kind, needsCodec } = adapter
      return { name, kind, needsCodec, annotate: adapter.annotate?.bind(adapter), sink, options: entry }
    }),
  })
  const { observer } = application
  const context = { clock: systemClock, observer, leaseMs: leaseOption(options.lease) }
  const flowOf = flowControl(options)
  const planned = queues.map(
    (queue, index) => ({ ...queue, ...application.queues[index], flow: flowOf(queue.entry) }) as PlannedQueue,
  )

  let session: Session | undefined
  let runners: Runner[] = []
  let url: string | undefined
  let startsPaused = false
  // A second `run` joins the first, so that the callback runs once.
  const runs = new WeakMap<Session, Promise<boolean>>()

  const parts = { database, queues: queues.map(({ adapter }) => adapter), application }
  const health = (): string | undefined => runners.map((runner) => runner.problem()).find(Boolean)
  const app = createApp({ ...parts, http, runtime: 'native', metrics, health })

  async function fetch(request: Request): Promise<Response> {
    const { pathname } = new URL(request.url)
    const isOurs = pathname === `${http.basePath}/healthz` || pathname.startsWith(`${http.basePath}/internal/`)
    return routes && !isOurs ? routes(request) : app.fetch(request)
  }

  /** What even a service that only sends has to close. */
  function prepareClosing(opening: Session): void {
    opening.useDatabase(database, ownsDatabase)
    for (const { adapter, sink } of queues) {
      opening.useDatabase(adapter.database)
      opening.onClose(() => sink?.flush?.())
    }
    opening.onClose(() => opening.unlessAbandoned(application.idle()))
  }

  async function open(opening: Session): Promise<void> {
    prepareClosing(opening)
    // The first use migrates, so a store that cannot work fails the start and not the first dead letter.
    await database?.deadLetters.lastId()
    const opened: Runner[] = []
    for (const queue of planned) {
      if (!opening.stopping) opened.push(...(await openQueue(opening, queue, database, context)))
    }
    if (port !== undefined && !opening.stopping) {
      const server = await listen(fetch, port, host, observer)
      url = server.url
      let closed: Promise<void> | undefined
      const close = (): Promise<void> => {
        url = undefined
        closed ??= server.close(opening.abandoned)
        return closed
      }
      opening.onClose(close)
      // A write that never returns holds up the clean-up, and the port would then keep the process alive.
      opening.abandoned.addEventListener('abort', () => void close())
    }
    runners = opened
    for (const runner of runners) opening.add(runner)
  }

  function begin(): Session {
    if (session && !session.stopping) return session
    session = new Session(observer, session, open)
    if (startsPaused) void session.drain()
    startsPaused = false
    return session
  }

  function sourcesEnded(): Promise<unknown> {
    return runners.length > 0 ? Promise.all(runners.map((runner) => runner.ended())) : new Promise(() => {})
  }

  return {
    send: application.send,
    sendBatch: application.sendBatch,
    database,
    fetch,
    get url(): string | undefined {
      return url
    },
    start: () => begin().started,
    async run(): ReturnType<Service['run']> {
      const plan = shutdownPlan(options.shutdown)
      const current = begin()
      if (!runs.has(current)) runs.set(current, runManaged(current, plan, sourcesEnded))
      return { reason: (await runs.get(current)) ? 'signal' : 'stop' }
    },
    async pause(): Promise<void> {
      if (session && !session.stopping) void session.drain()
      else startsPaused = true
    },
    async resume(): Promise<void> {
      startsPaused = false
      session?.resume()
    },
    drain: async () => session?.drain(),
    async stop({ timeout } = {}): Promise<void> {
      const budgetMs = timeout === undefined ? undefined : budgetOption('timeout', timeout)
      if (!session || session.closed) session = new Session(observer, session, async (only) => prepareClosing(only))
      return budgetMs ? stopWithin(session, { budgetMs }) : session.stop()
    },
    stats: () => readStats(parts),
  }
}
