import { invalidOption } from '../core/options.ts'
import type { Database } from '../ports/index.ts'
import { type D1Binding, D1DeadLetters } from './dead-letters.ts'

export type { D1Binding }

/**
 * Keeps dead letters in Cloudflare D1. It creates its tables on first use.
 *
 * @example
 * createWorker((env: Env) => ({ consumers, queues, database: d1Database(env.DB) }))
 */
export function d1Database(binding: D1Binding): Database {
  if (typeof binding?.prepare !== 'function') {
    throw invalidOption('The argument of d1Database', 'a binding from d1_databases in the wrangler config', binding)
  }
  return { kind: 'd1', deadLetters: new D1DeadLetters(binding), async close(): Promise<void> {} }
}
