import type { Cancel, Clock } from '../ports/index.ts'
import { Changes } from './changes.ts'

export interface BatcherOptions<Item> {
  readonly clock: Clock
  readonly maxSize: number
  readonly maxInFlight: number
  /** How long a batch that is not full waits for more. At 0 it waits only for the current turn to end. */
  readonly lingerMs: number
  /** Must not reject. */
  write(items: Item[]): Promise<void>
}

/** Gathers items into batches. While writes are busy, items pile up, so batches grow with the load. */
export class Batcher<Item> {
  readonly #options: BatcherOptions<Item>
  readonly #changes = new Changes()
  #waiting: Item[] = []
  #inFlight: number = 0
  #due: boolean = false
  #deferred: boolean = false
  #cancelLinger: Cancel | undefined

  constructor(options: BatcherOptions<Item>) {
    this.#options = options
  }

  /** An urgent item does not linger. */
  add(item: Item, urgent: boolean = false): void {
    const { clock, maxSize, lingerMs } = this.#options
    this.#waiting.push(item)
    if (urgent || lingerMs === 0) this.#due = true
    else this.#cancelLinger ??= clock.after(lingerMs, () => this.#writeAll())
    if (this.#deferred || !(this.#due || this.#waiting.length >= maxSize)) return
    this.#deferred = true
    clock.defer(() => {
      this.#deferred = false
      this.#write()
    })
  }

  /** Resolves once everything added has been written. */
  flush(): Promise<void> {
    this.#writeAll()
    return this.#changes.until(() => this.#inFlight === 0 && this.#waiting.length === 0)
  }

  #writeAll(): void {
    this.#due = true
    this.#write()
  }

  #write(): void {
    const { maxSize, maxInFlight, write } = this.#options
    while (this.#inFlight < maxInFlight && this.#waiting.length >= (this.#due ? 1 : maxSize)) {
      this.#inFlight++
      void write(this.#waiting.splice(0, maxSize)).then(() => {
        this.#inFlight--
        this.#write()
        this.#changes.notify()
      })
    }
    if (this.#waiting.length > 0) return
    this.#due = false
    this.#cancelLinger?.()
    this.#cancelLinger = undefined
  }
}
