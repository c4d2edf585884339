import type { AdapterContext, BatchAdapter, DeadLetterRecorder, Message, Settlement } from '../ports/index.ts'
import { Deadlines } from './deadline.ts'
import type { Held } from './held.ts'
import { type Write, WriteLane } from './write-lane.ts'

const LETTERS_IN_A_WRITE = 500

export interface SettlerOptions extends AdapterContext {
  readonly adapter: BatchAdapter
  /** Where dead letters go, unless the adapter stores them as it removes their messages. */
  readonly recorder: DeadLetterRecorder | undefined
  /** These have left our hands: settled, or taken by another owner. */
  onSettled(messages: Held[]): void
}

/** Writes settlements in batches, and tries again for as long as it takes. */
export class Settler {
  /** Concluded, but not yet settled. */
  pending: number = 0
  readonly #options: SettlerOptions
  readonly #deadlines: Deadlines
  readonly #settlements: WriteLane
  // Apart from the rest, so that a store that is down holds back no ack.
  readonly #letters: WriteLane

  constructor(options: SettlerOptions) {
    const { batchSize, lingerMs, parallelReceives } = options.adapter.capabilities
    this.#options = options
    this.#deadlines = new Deadlines(options.clock)
    this.#settlements = new WriteLane(options, 'settle', (messages) => this.#settle(messages), {
      maxSize: batchSize,
      maxInFlight: parallelReceives ? 16 : 2,
      lingerMs,
    })
    this.#letters = new WriteLane(options, 'dead-letter', (messages) => this.#record(messages), {
      maxSize: options.recorder ? LETTERS_IN_A_WRITE : Math.min(batchSize, LETTERS_IN_A_WRITE),
      maxInFlight: 2,
      lingerMs: 0,
    })
  }

  get storeIsDown(): boolean {
    return this.#letters.failingSince !== undefined
  }

  get failingSince(): number | undefined {
    return this.#letters.failingSince ?? this.#settlements.failingSince
  }

  add(held: Held, settlement: Settlement, urgent: boolean): void {
    this.pending++
    held.stage = 'concluded'
    held.settlement = settlement
    ;(settlement.kind === 'dead-letter' ? this.#letters : this.#settlements).add(held, urgent)
  }

  /** Sends what is lingering. */
  hurry(): void {
    this.#settlements.hurry()
  }

  /** From now on each write gets one more try, and a message whose letter cannot be stored is released. */
  giveUp(): void {
    this.#deadlines.lift()
    this.#letters.giveUp((messages) => {
      for (const held of messages) {
        held.settlement = { kind: 'release', message: held.message, delayMs: 0 }
        this.#settlements.add(held, true)
      }
    })
    this.#settlements.giveUp((messages) => this.#finish(messages))
  }

  async #record(messages: Held[]): ReturnType<Write> {
    const { recorder } = this.#options
    if (!recorder) return this.#settle(messages)
    const ours = this.#stillOurs(messages)
    // Record first: a crash between these steps repeats the message instead of losing it.
    const letters = ours.flatMap(({ settlement }) => (settlement?.kind === 'dead-letter' ? settlement.letter : []))
    await this.#deadlines.answer(recorder.record(letters))
    for (const held of ours) {
      this.#reportIfDead(held)
      held.settlement = { kind: 'ack', message: held.message }
      this.#settlements.add(held, held.locksKey)
    }
    return { failed: [] }
  }

  async #settle(messages: Held[]): ReturnType<Write> {
    for (const held of messages) held.stage = 'writing'
    await messages.find(({ renewal }) => renewal)?.renewal
    const ours = this.#stillOurs(messages)
    if (ours.length === 0) return { failed: [] }
    const failures = await this.#deadlines.answer(
      this.#options.adapter.settle(ours.map(({ settlement }) => settlement as Settlement)),
    )
    const failureOf = new Map<Message, (typeof failures)[number]>(failures.map((each) => [each.message, each]))
    const done: Held[] = []
    const failed: Held[] = []
    let error: unknown
    for (const held of ours) {
      const failure = failures.length === 0 ? undefined : failureOf.get(held.message)
      if (!failure) this.#reportIfDead(held)
      else if (failure.lost) held.lost = true
      else error = failure.error
      ;(failure && !failure.lost ? failed : done).push(held)
    }
    this.#finish(done)
    return { failed, error }
  }

  #stillOurs(messages: Held[]): Held[] {
    if (!messages.some(({ lost }) => lost)) return messages
    this.#finish(messages.filter(({ lost }) => lost))
    return messages.filter(({ lost }) => !lost)
  }

  #reportIfDead({ settlement, error }: Held): void {
    if (settlement?.kind === 'dead-letter')
      this.#options.observer({ type: 'dead-letter', letter: settlement.letter, error })
  }

  #finish(messages: Held[]): void {
    this.pending -= messages.length
    this.#options.onSettled(messages)
  }
}
