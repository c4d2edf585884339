import { systemClock } from '../core/clock.ts'
import { countOption } from '../core/options.ts'
import type { Clock, Database } from '../ports/index.ts'
import { MemoryDeadLetters } from './dead-letters.ts'
import { MemoryQueue } from './queue.ts'

export interface MemoryDatabaseOptions {
  /** Roughly how much the dead letters may take. Default 256 MB. */
  maxBytes?: number
  clock?: Clock
}

export interface MemoryDatabase extends Database {
  queue(name: string): MemoryQueue
}

/** Queues and dead letters that last as long as this object. */
export function memoryDatabase(options: MemoryDatabaseOptions = {}): MemoryDatabase {
  const { maxBytes = 256_000_000, clock = systemClock } = options
  const queues = new Map<string, MemoryQueue>()
  return {
    kind: 'memory',
    deadLetters: new MemoryDeadLetters(clock, countOption('maxBytes', maxBytes)),
    queue(name: string): MemoryQueue {
      const queue = queues.get(name) ?? new MemoryQueue(name, { clock })
      queues.set(name, queue)
      return queue
    },
    async close(): Promise<void> {},
  }
}
