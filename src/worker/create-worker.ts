import { createObservers } from '../core/observer.ts'
import { invalidOption } from '../core/options.ts'
import { Metrics } from '../http/index.ts'
import { ERROR_CODES, type Hooks, SettleqError } from '../ports/index.ts'
import { consume } from './consume.ts'
import type { Copy } from './copy.ts'
import { drain } from './drain.ts'
import { type Invocation, type Isolate, openInvocation } from './invocation.ts'
import { afterMisconfiguration, applyMarks, type Mark } from './marks.ts'
import type { WorkerOptions } from './options.ts'
import { type CloudflareBatch, type InvocationContext, toMessage } from './platform.ts'
import { serve } from './serve.ts'
import { inTime } from './time-limits.ts'

/** A Worker's default export, or parts for one of your own. */
export interface QueueWorker<Env> {
  fetch(request: Request, env: Env, ctx: InvocationContext): Promise<Response>
  queue(batch: CloudflareBatch, env: Env, ctx: InvocationContext): Promise<void>
}

/**
 * Consumes Cloudflare Queues, drains their DLQs into `database`, and serves the HTTP routes.
 * `configure` runs once for each request or batch, because that is how long a connection may live.
 */
export function createWorker<Env, Deps = unknown>(
  configure: (env: Env, ctx: InvocationContext) => WorkerOptions<Deps> | Promise<WorkerOptions<Deps>>,
): QueueWorker<Env> {
  if (typeof configure !== 'function') throw invalidOption("createWorker's argument", 'a function of env', configure)
  const isolate: Isolate & { metrics: Metrics } = { metrics: new Metrics() }

  /** Gives nothing, once it has said why, if the options cannot be had or cannot work. */
  async function open(env: Env, ctx: InvocationContext, queue?: string): Promise<Invocation | undefined> {
    let hooks: Hooks = {}
    try {
      const options = await configure(env, ctx)
      hooks = options ?? hooks
      return openInvocation(options, env, isolate)
    } catch (error) {
      const { observer, idle } = createObservers(hooks, isolate.metrics.observe)
      observer({ type: 'fault', operation: 'configuration', queue, error })
      await Promise.allSettled([inTime(idle())])
      return undefined
    }
  }

  return {
    async fetch(request: Request, env: Env, ctx: InvocationContext): Promise<Response> {
      const invocation = await open(env, ctx)
      if (!invocation) {
        const error = { code: ERROR_CODES.INVALID_OPTION, message: 'The Worker is misconfigured. Its log says how.' }
        return Response.json({ error }, { status: 503 })
      }
      const response = serve(invocation, isolate.metrics, request)
      // This also keeps a step of a replay going when its client has gone away.
      ctx.waitUntil(response.then(invocation.end, invocation.end))
      return response
    },

    async queue(batch: CloudflareBatch, env: Env, ctx: InvocationContext): Promise<void> {
      const messages = batch.messages.map(toMessage)
      const invocation = await open(env, ctx, batch.queue)
      if (!invocation) return applyMarks(batch, messages.map(afterMisconfiguration))
      try {
        applyMarks(batch, await dispatch(invocation, batch.queue, messages))
      } finally {
        await invocation.end()
      }
    },
  }
}

async function dispatch(invocation: Invocation, name: string, messages: readonly Copy[]): Promise<Mark[]> {
  for (const queue of invocation.queues) {
    if (queue.dlq?.name === name) return drain(invocation, queue, messages)
    if (queue.name === name && queue.pipeline) return consume(invocation, queue, queue.pipeline, messages)
  }
  const error = new SettleqError(
    'UNKNOWN_QUEUE',
    `This Worker has no consumers for queue "${name}", so the batch is retried. ` +
      'In queues, name it as the wrangler config does: as a queue with consumers, or as the dlq of one.',
  )
  invocation.app.observer({ type: 'fault', operation: 'configuration', queue: name, error })
  return messages.map(afterMisconfiguration)
}
