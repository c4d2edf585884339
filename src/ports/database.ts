import type { BatchAdapter } from './adapter.ts'
import type { Sink } from './sink.ts'
import type { SystemScope } from './system-scope.ts'

/** A queue that can be both consumed and sent to. */
export type Queue = BatchAdapter & Sink

/** Where dead letters are kept, and on Node by default the messages too. It connects on first use. */
export interface Database {
  readonly kind: 'memory' | 'postgres' | 'embedded' | 'd1'
  readonly deadLetters: SystemScope
  /** The queue of that name in this database; the same object each time. */
  queue?(name: string): Queue
  /** Closes what this object opened, never a client that the caller gave it. A later use opens it again. */
  close(): Promise<void>
}
