import type { AssembledQueue } from '../core/application.ts'
import { Runner, type RunnerOptions } from '../engine/runner.ts'
import { type AdapterContext, type Database, SettleqError } from '../ports/index.ts'
import { dlqDrain } from './dlq-drain.ts'
import type { Session } from './session.ts'
import type { ServiceQueue } from './storage.ts'

const DLQ_CONCURRENCY = 10

export interface PlannedQueue extends ServiceQueue, AssembledQueue {
  readonly flow: Pick<RunnerOptions, 'isolation' | 'breaker' | 'rateLimit'>
}

/** Starts a queue's adapters. Resolves with its runners, unstarted: none if nothing consumes it. */
export async function openQueue(
  session: Session,
  { entry, adapter, dlq, name, codec, pipeline, concurrency, flow }: PlannedQueue,
  database: Database | undefined,
  context: AdapterContext,
): Promise<Runner[]> {
  if (!pipeline && !entry.ordered) return []
  await session.startAdapter(adapter, { ...context, maxAttempts: pipeline?.maxAttempts })
  if (entry.ordered && !adapter.capabilities.ordered) {
    throw new SettleqError(
      'UNSUPPORTED',
      `Queue "${name}" (${adapter.kind}) cannot keep order by key. Use a Postgres, memory or FIFO queue, or drop ordered.`,
    )
  }
  if (!pipeline) return []

  const store = database?.deadLetters ?? (dlq as RunnerOptions['recorder'])
  // A queue in the store's own database writes the letter and removes the message in one transaction.
  const recorder = database && adapter.database === database ? undefined : store
  const runner = new Runner({ ...context, ...flow, adapter, processor: pipeline, concurrency, recorder })
  // Even one that is only written to, so that a wrong name fails the start and not the first dead letter.
  if (dlq) await session.startAdapter(dlq, context)
  dlq?.checkSource?.(adapter, !database)
  if (!dlq || !database) return [runner]

  const processor = dlqDrain(dlq, name, codec)
  return [runner, new Runner({ ...context, adapter: dlq, processor, concurrency: DLQ_CONCURRENCY, recorder: store })]
}
