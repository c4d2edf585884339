import { systemClock } from '../core/clock.ts'
import { codecOption } from '../core/codecs.ts'
import { decodeEvent } from '../core/decode.ts'
import type { Delivery } from '../core/delivery.ts'
import { createObservers, type Observers } from '../core/observer.ts'
import { fieldsOption, invalidOption } from '../core/options.ts'
import {
  type Adapter,
  type AdapterContext,
  type BatchAdapter,
  type Codec,
  type Duration,
  type Hooks,
  SettleqError,
  type Sink,
} from '../ports/index.ts'
import { adopt, leaseOption } from './adopt.ts'
import { PipelineStoppedError } from './errors.ts'
import { Lender, notBorrowed } from './lender.ts'
import type { LentMessage } from './lent-message.ts'
import { Session } from './session.ts'
import { runManaged, type ShutdownOptions, shutdownFields, shutdownPlan } from './shutdown.ts'
import { transferRunner } from './transfer.ts'

export interface ConsumerOptions extends Hooks {
  /** Gives each message its `envelope`. */
  codec?: Codec
  /** How long a dead process keeps its messages. Default `'30s'`. */
  lease?: Duration
}

const FIELDS = ['codec', 'lease', 'logger', 'onError', 'onDeadLetter'] as const

/** Messages for a loop of your own. Each is borrowed until you `delete` or `release` it. */
export class Consumer implements AsyncIterable<LentMessage> {
  readonly #observers: Observers
  readonly #setting: AdapterContext & { adapter: BatchAdapter; decode(delivery: Delivery & { error?: unknown }): void }
  #session: Session | undefined
  /** Until the caller takes charge, `for await` starts and stops it. */
  #followsLoops: boolean = true
  #loops: number = 0
  #lender: Lender | undefined
  #ready: boolean = false

  constructor(source: Adapter, options: ConsumerOptions = {}) {
    const { codec } = fieldsOption('The second argument of Consumer', options, FIELDS)
    if (codec !== undefined) codecOption(codec)
    const adapter = adopt(source)
    const decoding = codec && { codec, queue: adapter.name, annotate: adapter.annotate?.bind(adapter) }
    this.#observers = createObservers(options)
    this.#setting = {
      adapter,
      clock: systemClock,
      observer: this.#observers.observer,
      leaseMs: leaseOption(options.lease),
      decode(delivery: Delivery & { error?: unknown }): void {
        try {
          delivery.event ??= decoding && decodeEvent(delivery.message, decoding)
        } catch (error) {
          delivery.error = error
        }
      },
    }
  }

  /** Resolves once ready, and rejects if the adapter cannot start. */
  start(): Promise<void> {
    this.#followsLoops = false
    return this.#begin().started
  }

  /** Waits for a message as long as it takes. Rejects on `stop`, at the end of a finite source, or if the adapter fails. */
  async fetch(): Promise<LentMessage> {
    const session = this.#session
    const message = await this.#next()
    if (message) return message
    const why = !session ? 'has not started' : session.stopping ? 'has stopped' : 'has reached the end'
    throw new SettleqError('NOT_RUNNING', `The consumer of "${this.#setting.adapter.name}" ${why}: nothing to fetch.`)
  }

  /** Removes the message for good. After a failure of the adapter it is still borrowed, and you can try again. */
  delete(message: LentMessage): Promise<void> {
    return this.#lender?.settle(message, 'delete') ?? Promise.reject(notBorrowed('delete'))
  }

  /** Puts the message back, to be fetched again. */
  release(message: LentMessage): Promise<void> {
    return this.#lender?.settle(message, 'release') ?? Promise.reject(notBorrowed('release'))
  }

  /** Rejects waiting and new fetches, and resolves once every borrowed message is settled. */
  async stop(): Promise<void> {
    this.#followsLoops = false
    await this.#session?.stop()
  }

  /** Ends on `stop`, or with a finite source. A consumer that was never started runs for as long as its loops. */
  async *[Symbol.asyncIterator](): AsyncGenerator<LentMessage, void> {
    if (this.#followsLoops) this.#begin()
    this.#loops++
    try {
      for (let message = await this.#next(); message; message = await this.#next()) yield message
    } finally {
      this.#loops--
      // Not awaited: after a `break` the last message may still be borrowed.
      this.#stopIfUnused().catch((error: unknown) =>
        this.#setting.observer({ type: 'fault', operation: 'shutdown', error }),
      )
    }
  }

  /**
   * Moves every message into the sink, deleting each only once the sink has it, and then stops the consumer.
   * Resolves when the source ends or after `stop`; after a signal it rejects with `PipelineStoppedError`.
   */
  async pipeTo(sink: Sink, options: { shutdown?: ShutdownOptions } = {}): Promise<void> {
    // Settings that are out of place, such as a bare timeout, must not pass for none.
    const plan = shutdownPlan(shutdownFields('The second argument of pipeTo', options, ['shutdown']).shutdown)
    if (typeof sink?.send !== 'function') throw invalidOption('sink', 'a queue, a topic or an object with send', sink)
    const { adapter } = this.#setting
    if (Object.is(sink, adapter)) throw invalidOption('sink', 'another queue than the source', adapter.name)
    this.#followsLoops = false
    const session = this.#begin()
    session.useDatabase(sink.database)
    session.onClose(() => sink.flush?.())
    const transfer = async (): Promise<void> => {
      const runner = transferRunner({ ...this.#setting, sink, isStopping: () => session.stopping })
      session.add(runner)
      await runner.ended()
    }
    if (await runManaged(session, plan, transfer)) throw new PipelineStoppedError()
  }

  #begin(): Session {
    if (this.#session && !this.#session.stopping) return this.#session
    this.#ready = false
    this.#session = new Session(this.#observers.observer, this.#session, async (session) => {
      const { adapter, clock, observer, leaseMs } = this.#setting
      await session.startAdapter(adapter, { clock, observer, leaseMs })
      session.onClose(() => session.unlessAbandoned(this.#observers.idle()))
      this.#lender = new Lender(this.#setting)
      this.#ready = session === this.#session
      session.add(this.#lender)
    })
    return this.#session
  }

  async #stopIfUnused(): Promise<void> {
    await this.#lender?.returned()
    if (this.#followsLoops && this.#loops === 0) await this.#session?.stop()
  }

  async #next(): Promise<LentMessage | undefined> {
    if (!this.#ready) await this.#session?.started
    return this.#lender?.next()
  }
}
