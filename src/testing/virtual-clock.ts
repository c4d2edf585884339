import { setImmediate as nextTurn } from 'node:timers/promises'
import TinyQueue from 'tinyqueue'
import type { Cancel, Clock } from '../ports/index.ts'

interface Timer {
  readonly at: number
  readonly sequence: number
  callback: (() => void) | undefined
}

/** Time that moves only when told to. */
export class VirtualClock implements Clock {
  readonly #timers = new TinyQueue<Timer>([], (a, b) => a.at - b.at || a.sequence - b.sequence)
  #now: number = 0
  #sequence: number = 0
  #deferred: number = 0

  now(): number {
    return this.#now
  }

  after(ms: number, callback: () => void): Cancel {
    const timer: Timer = { at: this.#now + Math.max(0, Math.ceil(ms)), sequence: this.#sequence++, callback }
    this.#timers.push(timer)
    return () => {
      timer.callback = undefined
    }
  }

  defer(callback: () => void): void {
    this.#deferred++
    setImmediate(() => {
      this.#deferred--
      callback()
    })
  }

  /** The wait until the next timer, if there is one. */
  get untilNextTimer(): number | undefined {
    while (this.#timers.length > 0 && !this.#timers.peek()?.callback) this.#timers.pop()
    const next = this.#timers.peek()
    return next && next.at - this.#now
  }

  /** Resolves once everything that can happen without time passing has happened. */
  async quiet(): Promise<void> {
    do await nextTurn()
    while (this.#deferred > 0)
  }

  /** Fires each timer that falls due, in order, and lets its effects run before the next. */
  async advance(ms: number): Promise<void> {
    const end = this.#now + ms
    await this.quiet()
    while ((this.untilNextTimer ?? Number.POSITIVE_INFINITY) <= end - this.#now) {
      const { at, callback } = this.#timers.pop() as Timer
      this.#now = at
      callback?.()
      await this.quiet()
    }
    this.#now = end
  }
}
