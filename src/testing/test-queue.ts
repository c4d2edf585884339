import { setTimeout as realPause } from 'node:timers/promises'
import { assemble } from '../core/application.ts'
import { Delivery } from '../core/delivery.ts'
import { durationOption } from '../core/options.ts'
import { flowControl } from '../engine/flow.ts'
import { Runner } from '../engine/runner.ts'
import { MemoryQueue } from '../memory/queue.ts'
import {
  type ApplicationOptions,
  type Database,
  type Duration,
  type Logger,
  type NewDeadLetter,
  type Producer,
  type QueueOptions,
  SettleqError,
} from '../ports/index.ts'
import { type Run, recordingRuns } from './runs.ts'
import { VirtualClock } from './virtual-clock.ts'

const MOST_RUNS = 200_000
const LONGEST_REAL_WAIT_MS = 100_000
const SILENT: Logger = { info() {}, warn() {}, error() {} }

export interface TestQueueOptions<Deps> extends Omit<ApplicationOptions<Deps>, 'http'> {
  /** By default the one queue `events`. */
  queues?: readonly (QueueOptions<Deps> & { name: string })[]
  /** Only for `transactional` handlers. Messages and dead letters stay in memory. */
  database?: Database
}

export interface TestQueue extends Producer {
  /** Every delivery so far, in the order that they ended. */
  readonly runs: readonly Run[]
  readonly deadLetters: readonly NewDeadLetter[]
  /** Adds a raw body, as another producer might. */
  push(body: unknown, options?: { queue?: string }): void
  /** Skips every wait until no message is left. While a handler runs, time passes at its real pace. */
  settle(): Promise<void>
  /** Moves time on, even past the timeout of a handler that is running. */
  advance(duration: Duration): Promise<void>
}

/** Runs consumers on the production engine and policy, with memory queues and a virtual clock. It needs no clean-up. */
export function createTestQueue<Deps = undefined>(options: TestQueueOptions<Deps>): TestQueue {
  const clock = new VirtualClock()
  const runs: Run[] = []
  const deadLetters: NewDeadLetter[] = []
  const recorder = { record: async (letters: readonly NewDeadLetter[]) => void deadLetters.push(...letters) }
  const queues = (options.queues ?? [{ name: 'events' }]).map((entry) => {
    const sink = new MemoryQueue(entry.name, { clock })
    return { name: sink.name, kind: sink.kind, sink, options: entry }
  })
  const application = assemble({ logger: SILENT, ...options }, { clock, database: options.database, queues })
  const { observer, send, sendBatch, targetFor } = application
  const flowOf = flowControl(options)
  const { isolation } = flowOf({})

  const consumed = application.queues.flatMap(({ pipeline, concurrency }, index) => {
    const queue = queues[index]
    if (!pipeline || !queue) return []
    const processor = recordingRuns(pipeline, runs)
    const setting = { clock, observer, leaseMs: 30_000, concurrency, recorder, ...flowOf(queue.options) }
    new Runner({ ...setting, adapter: queue.sink, processor }).start()
    return queue.sink
  })

  async function untilNextEvent(): Promise<number> {
    await clock.quiet()
    return isolation.running > 0 || (await isEmpty()) ? 0 : (clock.untilNextTimer ?? 0)
  }

  async function isEmpty(): Promise<boolean> {
    const depths = await Promise.all(consumed.map((queue) => queue.depth()))
    return depths.every(({ ready, delayed, inFlight }) => ready + delayed + inFlight === 0)
  }

  return {
    runs,
    deadLetters,
    send,
    sendBatch,
    push(body, { queue } = {}): void {
      const { name, sink } = targetFor(queue)
      const { pipeline } = application.queues.find((each) => each.name === name) ?? {}
      ;(sink as MemoryQueue).push(body, { key: pipeline?.keyOf(new Delivery({ id: 'raw', body, attempt: 1 }), false) })
    },
    advance: async (duration) => clock.advance(durationOption('duration', duration)),
    async settle(): Promise<void> {
      await clock.quiet()
      const before = runs.length
      for (let realMs = 0; !(await isEmpty()); ) {
        if (runs.length - before > MOST_RUNS || realMs > LONGEST_REAL_WAIT_MS) {
          throw new SettleqError('TIMEOUT', 'The queue does not empty. Does a handler hang, or snooze for ever?')
        }
        if (isolation.running > 0) realMs += await realPause(1, 1)
        await clock.advance(isolation.running > 0 ? 1 : await untilNextEvent())
      }
      await application.idle()
    },
  }
}
