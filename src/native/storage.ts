import { refuseMemoryStore } from '../core/application.ts'
import { fieldsOption, invalidOption, isRecord, nameOption } from '../core/options.ts'
import { type BatchAdapter, type Database, SettleqError, type Sink } from '../ports/index.ts'
import { adopt } from './adopt.ts'
import { openDatabase } from './open-database.ts'
import { type DeadLetterQueue, ENTRY_FIELDS, type QueueEntry, type ServiceOptions } from './service-options.ts'

const DEFAULT_DATABASE = 'embedded:.settleq'

/** An entry of `queues`, with its adapters found. */
export interface ServiceQueue {
  readonly entry: QueueEntry<never>
  readonly adapter: BatchAdapter
  readonly sink: Sink | undefined
  readonly dlq: DeadLetterQueue | undefined
}

interface Storage {
  readonly database: Database | undefined
  /** False for an object that the caller made, which is the caller's to close. */
  readonly ownsDatabase: boolean
  readonly queues: ServiceQueue[]
}

interface Wish extends Pick<ServiceQueue, 'entry' | 'dlq'> {
  /** Absent for a queue in the database. */
  readonly adapter: BatchAdapter | undefined
  readonly consumed: boolean
}

/** Settles where messages and dead letters are kept, and refuses a place that would quietly lose them. */
export function chooseStorage<Deps>(options: ServiceOptions<Deps>, testRoutes: boolean): Storage {
  const { queues: entries = [{ name: 'events' }] } = options
  if (!Array.isArray(entries)) throw invalidOption('queues', 'a list', entries)
  const wishes = entries.map((entry) => readEntry(entry, options.consumers))
  const spec = options.database ?? defaultDatabase(wishes)
  const database = spec === undefined ? undefined : openDatabase(spec, options)

  const queues = wishes.map(({ entry, dlq, consumed, adapter = queueIn(database, entry.name) }): ServiceQueue => {
    // Nothing tells whether an adapter with only fetch, delete and release is durable, so the caller's word stands.
    const isBasic = entry.adapter !== undefined && entry.adapter !== adapter
    if (consumed && adapter.capabilities.durable && !isBasic) refuseMemoryStore(database, adapter.name, testRoutes)
    if (dlq?.name === adapter.name) throw invalidOption('dlq', 'another queue than its source', dlq.name)
    const sink = (entry.adapter ?? adapter) as Partial<Sink>
    return { entry, adapter, dlq, sink: typeof sink.send === 'function' ? (sink as Sink) : undefined }
  })
  return { database, ownsDatabase: database !== spec, queues }
}

function readEntry(entry: QueueEntry<never>, shared: readonly unknown[] | undefined): Wish {
  if (!isRecord(entry as unknown) || (entry.adapter === undefined && entry.name === undefined) || 'receive' in entry) {
    throw invalidOption('An entry of queues', '{ adapter } or { name }', entry)
  }
  fieldsOption('An entry of queues', entry, ENTRY_FIELDS)
  const adapter = entry.adapter === undefined ? undefined : adopt(entry.adapter, entry.name)
  if (adapter && entry.name !== undefined && entry.name !== adapter.name) {
    throw invalidOption(`The name beside adapter "${adapter.name}"`, 'the same, or left out', entry.name)
  }
  const dlq = entry.dlq === undefined ? undefined : adopt(entry.dlq, `${adapter?.name ?? entry.name}-dlq`)
  return { entry, adapter, dlq, consumed: Boolean((entry.consumers ?? shared)?.length) }
}

function defaultDatabase(wishes: readonly Wish[]): Database | string | undefined {
  const given = wishes.find(({ adapter }) => adapter?.database)?.adapter?.database
  if (given) return given
  if (!wishes.some(({ adapter, consumed, dlq }) => !adapter || (consumed && !dlq?.record))) return undefined
  const remote = wishes.find(({ adapter }) => adapter?.capabilities.durable)?.adapter
  if (!remote && process.env.NODE_ENV !== 'production') return DEFAULT_DATABASE
  throw new SettleqError(
    'UNSAFE_STORAGE',
    `${remote ? `Queue "${remote.name}" is remote` : 'NODE_ENV is production'}, and no database is named. ` +
      `Set database to 'postgres://…', or to 'embedded:<folder>' on a disk that lasts.`,
  )
}

function queueIn(database: Database | undefined, name: string | undefined): BatchAdapter {
  const queue = database?.queue?.(nameOption('The name of a queue', name))
  if (queue) return queue
  throw new SettleqError('UNSUPPORTED', `A ${database?.kind} database holds no queues. Give "${name}" an adapter.`)
}
