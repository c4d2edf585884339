import { systemClock, within } from '../core/clock.ts'
import type { QueueDepth } from '../ports/index.ts'
import type { QueueStats, Stats } from './api.ts'
import type { AppOptions, AppQueue } from './options.ts'

type Sources = Pick<AppOptions, 'database' | 'queues' | 'application'>

// By default Prometheus gives up on a scrape after ten seconds.
const PATIENCE_MS = 5_000

/** A queue that cannot be reached has a depth of null, and the fault is reported. A store that fails rejects. */
export async function readStats(sources: Sources): Promise<Stats> {
  const [dead, queues] = await Promise.all([
    countDead(sources),
    readQueues(sources, (queue) => countDead(sources, queue)),
  ])
  const depths = queues.flatMap(({ depth }) => depth ?? [])
  const sum = (field: Exclude<keyof QueueDepth, 'oldestAgeMs'>): number | null =>
    depths.length === 0 ? null : depths.reduce((total, depth) => total + depth[field], 0)
  return { ready: sum('ready'), delayed: sum('delayed'), inFlight: sum('inFlight'), dead, queues }
}

/** Whatever can be learnt in time. It never rejects, because metrics matter most while the database is down. */
export function readGauges(sources: Sources): Promise<QueueStats[]> {
  return readQueues(sources, (queue) => orNull(sources, 'metrics', queue, countDead(sources, queue)))
}

function readQueues(sources: Sources, deadOf: (queue: string) => Promise<number | null>): Promise<QueueStats[]> {
  async function read(queue: AppQueue): Promise<QueueStats> {
    const { name, kind } = queue
    const [depth, dead] = await Promise.all([
      queue.depth ? orNull(sources, 'depth', name, queue.depth()) : null,
      deadOf(name),
    ])
    return { name, kind, depth: depth ?? null, dead }
  }
  return Promise.all(sources.queues.map(read))
}

async function countDead({ database }: Sources, queue?: string): Promise<number | null> {
  return database ? database.deadLetters.count({ statuses: ['dead'], queue }) : null
}

function orNull<Value>(
  { application }: Sources,
  operation: string,
  queue: string,
  reading: Promise<Value>,
): Promise<Value | null> {
  return within(systemClock, PATIENCE_MS, reading).catch((error: unknown) => {
    application.observer({ type: 'fault', operation, queue, error })
    return null
  })
}
