import { Changes } from '../engine/changes.ts'
import type { AdapterContext, BatchAdapter, Database, Observer, Subject } from '../ports/index.ts'
import { retainDatabase } from './database-users.ts'
import { adapterFailure } from './errors.ts'

/** Something that pulls from an adapter: the engine's `Runner`, or the pull API's `Lender`. */
export interface Puller {
  start(): void
  drain(): Promise<void>
  abandon(reason: Error): Subject[]
}

/** Everything between one start and its stop: what pulls, and what must be closed afterwards. */
export class Session {
  readonly observer: Observer
  /** Rejects if it could not open, once what it had opened is closed again. */
  readonly started: Promise<void>
  /** Settles when it has stopped, or has failed to start. */
  readonly ended: Promise<void>
  /** Whether its stop has run to the end. */
  closed: boolean = false
  readonly #changes = new Changes()
  readonly #abandonment = new AbortController()
  readonly #pullers: Puller[] = []
  readonly #closers: (() => unknown)[] = []
  readonly #opened: Promise<void>
  #stopped: Promise<void> | undefined
  #paused: boolean = false

  /** It opens only once `previous` has stopped, so that the two never overlap. */
  constructor(observer: Observer, previous: Session | undefined, open: (session: Session) => Promise<void>) {
    this.observer = observer
    this.#opened = Promise.allSettled([previous?.stop()]).then(() => open(this))
    this.started = this.#opened.catch(async (error: unknown) => {
      await this.stop().catch((fault: unknown) => observer({ type: 'fault', operation: 'shutdown', error: fault }))
      throw error
    })
    this.ended = this.started.then(() => this.#changes.until(() => this.stopping)).then(() => this.stop())
    // Whoever called `start` or `stop` hears of a failure; nobody need be waiting here.
    this.ended.catch(() => {})
  }

  get stopping(): boolean {
    return this.#stopped !== undefined
  }

  /** Aborts when the shutdown budget is spent. */
  get abandoned(): AbortSignal {
    return this.#abandonment.signal
  }

  /** For work of the caller's that may never end, and must not keep connections open past the budget. */
  async unlessAbandoned(work: Promise<void>): Promise<void> {
    await Promise.race([work, new Changes().next(this.abandoned)])
  }

  /** Closers run after the drain, the last added first. */
  onClose(closer: () => unknown): void {
    this.#closers.push(closer)
  }

  useDatabase(database: Database | undefined, owned: boolean = false): void {
    if (database) this.onClose(retainDatabase(database, owned))
  }

  async startAdapter(adapter: BatchAdapter, context: AdapterContext): Promise<void> {
    this.useDatabase(adapter.database)
    try {
      await adapter.start?.(context)
    } catch (error) {
      throw adapterFailure(`Starting queue "${adapter.name}"`, error)
    }
    this.onClose(() => adapter.stop?.())
  }

  add(puller: Puller): void {
    if (this.stopping) return
    this.#pullers.push(puller)
    if (!this.#paused) puller.start()
  }

  /** Stops fetching. Resolves when nothing is in flight, or on `resume`. */
  async drain(): Promise<void> {
    this.#paused = true
    await Promise.all(this.#pullers.map((puller) => puller.drain()))
  }

  resume(): void {
    if (this.stopping || !this.#paused) return
    this.#paused = false
    for (const puller of this.#pullers) puller.start()
  }

  /** Later callers wait on the first stop. */
  stop(): Promise<void> {
    this.#stopped ??= this.#close()
    this.#changes.notify()
    return this.#stopped
  }

  /** Cuts the drain short, and returns what was left unfinished. */
  abandon(reason: Error): Subject[] {
    this.#abandonment.abort(reason)
    return this.#pullers.flatMap((puller) => puller.abandon(reason))
  }

  async #close(): Promise<void> {
    await Promise.allSettled([this.drain(), this.#opened])
    const failures: unknown[] = []
    for (const closer of this.#closers.toReversed()) {
      try {
        await closer()
      } catch (error) {
        failures.push(error)
      }
    }
    this.closed = true
    if (failures.length > 0) throw adapterFailure('The clean-up', failures[0])
  }
}
