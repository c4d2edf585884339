import { outagePause } from '../core/policy.ts'
import { type AdapterContext, type BatchAdapter, type Cancel, END_OF_QUEUE, type Message } from '../ports/index.ts'

/** An adapter answers at least this often, with or without messages. */
export const LONGEST_RECEIVE_MS = 30_000
// For an adapter that answers at once when it is empty, which would otherwise leave no turn for anything else.
const INSTANT_ANSWERS_BEFORE_A_PAUSE = 32
const EMPTY_PAUSE_MS = 100

export interface FetcherOptions extends AdapterContext {
  readonly adapter: BatchAdapter
  /** How many messages to ask for now, given how many are already asked for. */
  demand(requested: number): number
  bytesLeft(): number
  onMessages(messages: readonly Message[], asked: number, ms: number): void
  /** A receive has returned or failed. */
  onReturn(): void
}

/** Keeps as many receives open as there is demand for, and backs off while they fail. */
export class Fetcher {
  /** Whether a finite source has given its last message. */
  ended: boolean = false
  readonly #options: FetcherOptions
  readonly #open = new Set<{ readonly since: number; readonly controller: AbortController }>()
  #active: boolean = false
  #requested: number = 0
  #failures: number = 0
  #instantAnswers: number = 0
  #foundEmpty: boolean = false
  #failingSince: number | undefined
  #cancelPause: Cancel | undefined

  constructor(options: FetcherOptions) {
    this.#options = options
  }

  get active(): boolean {
    return this.#active
  }

  get idle(): boolean {
    return this.#open.size === 0
  }

  /** Since when nothing could be fetched, if that is so. */
  get failingSince(): number | undefined {
    const [oldest] = this.#open
    const silent = oldest && this.#options.clock.now() - oldest.since > 2 * LONGEST_RECEIVE_MS
    return this.#failingSince ?? (silent ? oldest.since : undefined)
  }

  start(): void {
    this.#active = true
    this.fetch()
  }

  /** Receives that are open may still return messages. */
  stop(): void {
    this.#active = false
    this.#cancelPause?.()
    this.#cancelPause = undefined
    this.#failingSince = undefined
    for (const { controller } of this.#open) controller.abort()
  }

  fetch(): void {
    const { adapter, demand } = this.#options
    while (this.#active && !this.ended && !this.#cancelPause) {
      if (!this.idle && (!adapter.capabilities.parallelReceives || this.#failures > 0)) return
      const max = Math.min(demand(this.#requested), adapter.capabilities.batchSize)
      // On an empty queue, small polls left over from a burst merge into few full ones.
      if (max <= 0 || (this.#foundEmpty && !this.idle && max < adapter.capabilities.batchSize)) return
      void this.#receive(max)
    }
  }

  async #receive(max: number): Promise<void> {
    const { adapter, clock, bytesLeft, onMessages, onReturn } = this.#options
    const receive = { since: clock.now(), controller: new AbortController() }
    this.#open.add(receive)
    this.#requested += max
    let messages: readonly Message[] = []
    try {
      const result = await (async () =>
        adapter.receive({ max, maxBytes: bytesLeft(), signal: receive.controller.signal }))()
      if (result === END_OF_QUEUE) this.ended = true
      else messages = result
      this.#failures = 0
      this.#failingSince = undefined
    } catch (error) {
      this.#backOff(error)
    }
    this.#open.delete(receive)
    this.#requested -= max
    const ms = clock.now() - receive.since
    this.#foundEmpty = messages.length === 0
    this.#instantAnswers = this.#foundEmpty && ms < 1 ? this.#instantAnswers + 1 : 0
    if (this.#instantAnswers >= INSTANT_ANSWERS_BEFORE_A_PAUSE) this.#pause(EMPTY_PAUSE_MS)
    onMessages(messages, max, ms)
    onReturn()
  }

  #backOff(error: unknown): void {
    const { adapter, clock, observer } = this.#options
    if (!this.#active || this.#cancelPause) return
    observer({ type: 'fault', operation: 'receive', queue: adapter.name, error })
    this.#failingSince ??= clock.now()
    this.#pause(outagePause(++this.#failures))
  }

  #pause(ms: number): void {
    if (!this.#active) return
    this.#cancelPause ??= this.#options.clock.after(ms, () => {
      this.#cancelPause = undefined
      this.fetch()
    })
  }
}
