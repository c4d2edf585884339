import { countOption, invalidOption, isRecord, nameOption } from '../core/options.ts'
import {
  type ApplicationOptions,
  type Database,
  type QueueBinding,
  type QueueOptions,
  SettleqError,
} from '../ports/index.ts'

const DEFAULT_MAX_RETRIES = 3
const MOST_RETRIES = 100

const UNSUPPORTED = {
  breaker: 'Cloudflare pushes batches whatever the Worker says. Pause delivery with wrangler instead.',
  rateLimit: 'its isolates share no state. Bound max_concurrency in the wrangler config instead.',
  ordered: 'Cloudflare Queues keep no order.',
} as const

type Unsupported = keyof typeof UNSUPPORTED

export interface WorkerQueue<Deps = unknown> extends Omit<QueueOptions<Deps>, Unsupported> {
  /** As in the wrangler config. */
  name: string
  /** The queue's own producer binding, for `ctx.send`, snoozes and replays. */
  producer: QueueBinding
  /** Its `dead_letter_queue`. Only a queue with no consumers may go without. */
  dlq?: { name: string; producer?: QueueBinding }
  /** Its `max_retries` in the wrangler config. Needed for a policy of more than four attempts. */
  maxRetries?: number
}

export interface WorkerOptions<Deps = unknown> extends Omit<ApplicationOptions<Deps>, Unsupported> {
  queues: readonly WorkerQueue<Deps>[]
  /** Where dead letters are kept. Make it inside the options function: a connection serves one invocation. */
  database: Database
}

/** What only a Worker must check; `assemble` checks the rest. */
export function checkOptions<Deps>(options: WorkerOptions<Deps>): void {
  if (!isRecord(options)) throw invalidOption("The result of createWorker's function", 'an object', options)
  const { queues, database } = options
  if (!Array.isArray(queues) || !queues.every(isRecord)) {
    throw invalidOption('queues', 'a list of { name, producer, dlq }', queues)
  }
  if (!isRecord(database) || !('deadLetters' in database)) {
    // Not quoted: a string here would be a URL, with its password.
    throw new SettleqError('INVALID_OPTION', 'database must be postgresDatabase(env.HYPERDRIVE) or d1Database(env.DB).')
  }
  for (const settings of [options, ...queues]) refuseUnsupported(settings)

  const names = new Set(options.queues.map(({ name }) => name))
  for (const { name, dlq } of options.queues) {
    if (!dlq) continue
    if (names.has(nameOption(`dlq.name of queue "${name}"`, dlq.name))) {
      throw new SettleqError('INVALID_OPTION', `"${dlq.name}" is named twice. Give queue "${name}" a DLQ of its own.`)
    }
    names.add(dlq.name)
  }
}

/** Refuses a consumed queue from which Cloudflare would take messages before the policy is done with them. */
export function checkDeliveries<Deps>({ name, dlq, maxRetries }: WorkerQueue<Deps>, maxAttempts: number): void {
  if (!dlq) {
    throw new SettleqError(
      'INVALID_OPTION',
      `Queue "${name}" needs dlq: { name, producer }. Without one, Cloudflare deletes a message when its retries run out.`,
    )
  }
  const field = `maxRetries of queue "${name}"`
  const retries = countOption(field, maxRetries ?? DEFAULT_MAX_RETRIES, 0)
  if (retries > MOST_RETRIES) throw invalidOption(field, `at most ${MOST_RETRIES}, Cloudflare's limit`, retries)
  if (maxAttempts <= retries + 1) return
  throw new SettleqError(
    'INVALID_OPTION',
    `Queue "${name}" has a policy of ${maxAttempts} attempts, but Cloudflare delivers a message ${retries + 1} times. ` +
      `Set max_retries to ${maxAttempts - 1} or more in the wrangler config, and maxRetries to the same in queues.`,
  )
}

function refuseUnsupported(settings: object): void {
  for (const [feature, why] of Object.entries(UNSUPPORTED)) {
    if (Reflect.get(settings, feature)) throw new SettleqError('UNSUPPORTED', `A Worker cannot have ${feature}: ${why}`)
  }
}
