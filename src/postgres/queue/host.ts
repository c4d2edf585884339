import type { Database, SettleqError } from '../../ports/index.ts'
import type { Executor } from '../executor.ts'

/** What a queue needs of its database. Each executor waits for the schema before its first query. */
export interface QueueHost {
  readonly database: Database
  readonly general: Executor
  readonly engine: Executor
  /** Whether this process is the only one that can have the database open. */
  readonly alone: boolean
  ready(): Promise<unknown>
  /** The error to fail with, if the caller is inside a transaction that holds the only connection. */
  selfWait(): SettleqError | undefined
  /** Resolves with the way to stop. `onListen` is called on each connection, as notifications may have been missed. */
  listen(onNotify: (payload: string) => void, onListen: () => void): Promise<() => Promise<void>>
}

// Far enough to mean never, and near enough for a timestamp.
const LONGEST_DELAY_MS = 1_000 * 365 * 86_400_000

export function boundedDelay(delayMs: number | undefined): number {
  return delayMs && delayMs > 0 ? Math.min(delayMs, LONGEST_DELAY_MS) : 0
}
