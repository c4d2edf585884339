import {
  type AnyConsumer,
  type ApplicationOptions,
  type BatchAdapter,
  type Clock,
  type Codec,
  type Database,
  type Observer,
  type Producer,
  type QueueBinding,
  type QueueOptions,
  SettleqError,
  type Sink,
} from '../ports/index.ts'
import { codecOption, envelope } from './codecs.ts'
import { createObservers, type Observers } from './observer.ts'
import { countOption, invalidOption, nameOption } from './options.ts'
import { Pipeline } from './pipeline.ts'
import { retryPolicy } from './policy.ts'
import { createSender, type Target } from './producer.ts'

const DEFAULT_CONCURRENCY = 16

/** An entry of `queues`, as its runtime has translated it. */
export interface QueueSpec extends Pick<BatchAdapter, 'name' | 'kind' | 'needsCodec' | 'annotate'> {
  readonly options: QueueOptions<never>
  /** Absent if the queue cannot be sent to. */
  readonly sink: Sink | undefined
}

export interface Runtime {
  readonly clock: Clock
  readonly database: Database | undefined
  readonly queues: readonly QueueSpec[]
  readonly metrics?: Observer
  /** Lets the runtime accept its own kinds of destination for `emit.to`. */
  readonly toSink?: (destination: Sink | QueueBinding) => Sink
}

export interface AssembledQueue {
  readonly name: string
  readonly codec: Codec
  readonly concurrency: number
  /** Absent if the queue has no consumers. */
  readonly pipeline: Pipeline | undefined
}

/** The part of a service or a Worker that is the same on every runtime. */
export interface Application extends Observers, Producer {
  /** In the order of `runtime.queues`. */
  readonly queues: readonly AssembledQueue[]
  /** The named queue, or the first. Throws if there is none, or if it cannot be sent to. */
  targetFor(queue: string | undefined): Target
}

/** Checks the options, and builds each queue's pipeline. It does no I/O. */
export function assemble<Deps>(options: ApplicationOptions<Deps>, runtime: Runtime): Application {
  const { clock, database, toSink = requireSink } = runtime
  const observers = createObservers(options, runtime.metrics)
  const policy = retryPolicy(options.retry)
  const specs = runtime.queues.map((spec) => ({ ...spec, codec: codecOf(spec) }))
  const byName = new Map(specs.map((spec) => [nameOption('The name of a queue', spec.name), spec]))
  if (specs.length === 0) throw invalidOption('queues', 'a list of at least one queue', 'empty')
  if (byName.size < specs.length) throw new SettleqError('INVALID_OPTION', 'Two entries of queues have the same name.')

  function targetFor(name: string | undefined): Target {
    const spec = name === undefined ? specs[0] : byName.get(name)
    if (!spec) {
      const known = [...byName.keys()].join(', ')
      throw new SettleqError('UNKNOWN_QUEUE', `There is no queue "${name}". The queues are: ${known}.`)
    }
    if (!spec.sink) throw new SettleqError('UNSUPPORTED', `Nothing can be sent to queue "${spec.name}".`)
    return spec as Target
  }

  const queues = specs.map(({ name, kind, codec, annotate, options: entry }): AssembledQueue => {
    const { unroutable = 'retry' } = entry
    if (unroutable !== 'retry' && unroutable !== 'ack')
      throw invalidOption('unroutable', "'retry' or 'ack'", unroutable)
    const consumers: readonly AnyConsumer[] = entry.consumers ?? options.consumers ?? []
    if (!Array.isArray(consumers)) throw invalidOption('consumers', 'a list', consumers)
    const pipeline =
      consumers.length === 0
        ? undefined
        : new Pipeline({
            queue: name,
            kind,
            codec,
            annotate,
            consumers,
            ackUnroutable: unroutable === 'ack',
            deps: options.deps,
            observer: observers.observer,
            send: createSender((queue) => targetFor(queue ?? name)).send,
            sinkFor: (queue) => targetFor(queue ?? name).sink,
            clock,
            database,
            policy,
            toSink,
          })
    const concurrency = countOption('concurrency', entry.concurrency ?? options.concurrency ?? DEFAULT_CONCURRENCY)
    return { name, codec, concurrency, pipeline }
  })

  return { ...observers, ...createSender(targetFor), queues, targetFor }
}

/** Dead letters kept in memory would be lost, after their messages had been acked. */
export function refuseMemoryStore(database: Database | undefined, durableQueue: string, testRoutes: boolean): void {
  if (database?.kind !== 'memory' || testRoutes) return
  throw new SettleqError(
    'UNSAFE_STORAGE',
    `Queue "${durableQueue}" is durable, but its dead letters would be kept in memory. Name a real database.`,
  )
}

function codecOf({ name, options, needsCodec }: QueueSpec): Codec {
  if (!options.codec && needsCodec)
    throw new SettleqError('INVALID_OPTION', `Queue "${name}" needs a codec: ${needsCodec}`)
  return codecOption(options.codec ?? envelope())
}

function requireSink(destination: Sink | QueueBinding): Sink {
  if (typeof (destination as Sink | undefined)?.send === 'function') return destination as Sink
  throw invalidOption('emit.to', 'a queue, a topic or a function of deps', destination)
}
