import type { QueueDepth } from '../ports/index.ts'
import type { QueueStats, Stats } from './api.ts'
import type { AppOptions, AppQueue } from './options.ts'

/** A queue that cannot be reached has a depth of null, and the fault is reported. A store that fails rejects. */
export async function readStats(options: Pick<AppOptions, 'database' | 'queues' | 'application'>): Promise<Stats> {
  const { database, application } = options
  const countDead = async (queue?: string): Promise<number | null> =>
    database ? database.deadLetters.count({ statuses: ['dead'], queue }) : null

  async function readQueue(queue: AppQueue): Promise<QueueStats> {
    const { name, kind } = queue
    const depth = await queue.depth?.().catch((error: unknown) => {
      application.observer({ type: 'fault', operation: 'depth', queue: name, error })
    })
    return { name, kind, depth: depth ?? null, dead: await countDead(name) }
  }

  const [dead, queues] = await Promise.all([countDead(), Promise.all(options.queues.map(readQueue))])
  const depths = queues.flatMap(({ depth }) => depth ?? [])
  const sum = (field: Exclude<keyof QueueDepth, 'oldestAgeMs'>): number | null =>
    depths.length === 0 ? null : depths.reduce((total, depth) => total + depth[field], 0)
  return { ready: sum('ready'), delayed: sum('delayed'), inFlight: sum('inFlight'), dead, queues }
}
