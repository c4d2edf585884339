import { type Application, type AssembledQueue, assemble, refuseMemoryStore } from '../core/application.ts'
import { systemClock } from '../core/clock.ts'
import { invalidOption } from '../core/options.ts'
import { type HttpSettings, resolveHttp } from '../http/index.ts'
import type { Database, Observer, QueueBinding, Sink } from '../ports/index.ts'
import { bindingSink, isBinding, QUEUE_KIND, queueSink } from './binding.ts'
import { checkDeliveries, checkOptions, type WorkerOptions, type WorkerQueue } from './options.ts'
import { inTime } from './time-limits.ts'

/** What outlives an invocation. It holds no I/O object, since those work in one invocation only. */
export interface Isolate {
  readonly metrics: { readonly observe: Observer }
  memory?: Database
}

export type BoundQueue = AssembledQueue & Pick<WorkerQueue, 'producer' | 'dlq'>

/** A Worker's options, checked and made ready for one request or one batch. */
export interface Invocation {
  readonly app: Application
  readonly database: Database
  readonly http: HttpSettings
  readonly queues: readonly BoundQueue[]
  /** Runs I/O of our own within its time limit. A failure is reported, and gives false. */
  step(operation: string, queue: string | undefined, run: () => Promise<unknown>): Promise<boolean>
  /** Waits for the hooks, then closes the database. It never rejects. */
  end(): Promise<void>
}

export function openInvocation<Deps>(options: WorkerOptions<Deps>, env: unknown, isolate: Isolate): Invocation {
  checkOptions(options)
  const http = resolveHttp(options.http, env ?? {})
  if (options.database.kind === 'memory') isolate.memory ??= options.database
  const database = (options.database.kind === 'memory' && isolate.memory) || options.database

  const specs = options.queues.map((entry) => ({
    name: entry.name,
    kind: QUEUE_KIND,
    options: entry,
    sink: queueSink(entry.name, entry.producer),
  }))
  const app = assemble(options, {
    clock: systemClock,
    database,
    queues: specs,
    metrics: isolate.metrics.observe,
    toSink,
  })
  const queues = app.queues.map((queue, index): BoundQueue => {
    const entry = options.queues[index] as WorkerQueue<Deps>
    if (queue.pipeline) checkDeliveries(entry, queue.pipeline.maxAttempts)
    refuseMemoryStore(database, queue.name, http.routes === 'test')
    return { ...queue, producer: entry.producer, dlq: entry.dlq }
  })

  const step: Invocation['step'] = async (operation, queue, run) => {
    try {
      await inTime(run())
      return true
    } catch (error) {
      app.observer({ type: 'fault', operation, queue, error })
      return false
    }
  }
  async function end(): Promise<void> {
    await step('waiting for hooks', undefined, app.idle)
    await step('closing the database', undefined, () => database.close())
  }
  return { app, database, http, queues, step, end }
}

function toSink(destination: Sink | QueueBinding): Sink {
  if (isBinding(destination)) return bindingSink(destination)
  if (typeof destination?.send === 'function') return destination
  throw invalidOption('emit.to', 'a producer binding, a sink or a function of deps', destination)
}
