import { createApp, type Metrics } from '../http/index.ts'
import type { QueueBinding, QueueDepth } from '../ports/index.ts'
import { QUEUE_KIND } from './binding.ts'
import type { Invocation } from './invocation.ts'

interface MeasuredBinding extends QueueBinding {
  metrics?(): Promise<{ backlogCount: number; oldestMessageTimestamp?: Date }>
}

export async function serve(invocation: Invocation, metrics: Metrics, request: Request): Promise<Response> {
  const { app: application, database, http } = invocation
  const queues = invocation.queues.map(({ name, producer }) => ({ name, kind: QUEUE_KIND, depth: depthOf(producer) }))
  return createApp({ http, runtime: 'worker', database, queues, application, metrics }).fetch(request)
}

// Cloudflare gives one approximate count, of every message that is not yet acked.
function depthOf(binding: MeasuredBinding | undefined): (() => Promise<QueueDepth>) | undefined {
  const measure = binding?.metrics?.bind(binding)
  if (!measure) return undefined
  return async () => {
    const { backlogCount, oldestMessageTimestamp: oldest } = await measure()
    const oldestAgeMs = oldest && Math.max(0, Date.now() - oldest.getTime())
    return { ready: backlogCount, delayed: 0, inFlight: 0, oldestAgeMs }
  }
}
