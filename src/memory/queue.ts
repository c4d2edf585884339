import TinyQueue from 'tinyqueue'
import { bodySize } from '../core/body.ts'
import { systemClock } from '../core/clock.ts'
import { countOption, durationOption, fieldsOption, nameOption } from '../core/options.ts'
import { indexableId } from '../core/text.ts'
import { Changes } from '../engine/changes.ts'
import { LONGEST_RECEIVE_MS } from '../engine/fetcher.ts'
import { Fifo } from '../engine/fifo.ts'
import {
  type AdapterCapabilities,
  type Attributes,
  type Clock,
  type Duration,
  END_OF_QUEUE,
  type Message,
  type OutgoingMessage,
  type Queue,
  type QueueDepth,
  type ReceiveRequest,
  type SendResult,
  type SettleFailure,
  type Settlement,
  SettleqError,
} from '../ports/index.ts'

export interface MemoryQueueOptions {
  /** The most messages it holds. Default 100,000. */
  capacity?: number
  /** The most bytes or characters of bodies that it holds. Default 256,000,000. */
  maxBytes?: number
  clock?: Clock
}

interface Entry {
  readonly sequence: number
  readonly body: unknown
  readonly size: number
  readonly key: string | undefined
  readonly attributes: Attributes | undefined
  readonly uniqueId: string | undefined
  attempt: number
  dueAt: number
}

/** A queue that lasts as long as its process. It keeps no timer, so it never keeps that process alive. */
export class MemoryQueue implements Queue {
  readonly name: string
  readonly kind: string = 'memory'
  readonly supports: Queue['supports'] = { unique: true }
  readonly capabilities: AdapterCapabilities = {
    durable: false,
    countsDeliveries: false,
    ordered: true,
    batchSize: 10_000,
    parallelReceives: false,
    lingerMs: 0,
  }
  readonly #clock: Clock
  readonly #capacity: number
  readonly #maxBytes: number
  // Dead letters outlive the process, and are recorded once for each id.
  readonly #idPrefix: string = crypto.randomUUID()
  readonly #changes = new Changes()
  readonly #ready = new Fifo<Entry>()
  readonly #delayed = new TinyQueue<Entry>([], (a, b) => a.dueAt - b.dueAt || a.sequence - b.sequence)
  readonly #inFlight = new Map<Message, Entry>()
  /** A key's first message is ready, delayed or in flight. The others wait here. */
  readonly #followers = new Map<string, Fifo<Entry>>()
  readonly #uniqueIds = new Set<string>()
  #sequence: number = 0
  #count: number = 0
  #size: number = 0
  #ended: boolean = false

  constructor(name: string = 'events', options: MemoryQueueOptions = {}) {
    this.name = nameOption('The name of a queue', name)
    this.#clock = options.clock ?? systemClock
    this.#capacity = countOption('capacity', options.capacity ?? 100_000)
    this.#maxBytes = countOption('maxBytes', options.maxBytes ?? 256_000_000)
  }

  /** Adds any value as a message's body. It is not read, so order needs `key`. Throws if the queue is full. */
  push(body: unknown, options: { key?: string; delay?: Duration } = {}): void {
    const { key, delay = 0 } = fieldsOption('The second argument of push', options, ['key', 'delay'])
    if (key !== undefined) nameOption('key', key)
    const result = this.#add({ body, key, delayMs: durationOption('delay', delay) }, this.#clock.now())
    if (!result.ok) throw result.error
    this.#changes.notify()
  }

  /** Makes it a finite source: consumers end once it is empty. */
  end(): void {
    this.#ended = true
    this.#changes.notify()
  }

  async send(messages: readonly OutgoingMessage[]): Promise<readonly SendResult[]> {
    const now = this.#clock.now()
    const results = messages.map((message) => this.#add(message, now))
    this.#changes.notify()
    return results
  }

  async receive({ max, maxBytes, signal }: ReceiveRequest): Promise<readonly Message[] | typeof END_OF_QUEUE> {
    const clock = this.#clock
    const deadline = clock.now() + LONGEST_RECEIVE_MS
    for (let now = clock.now(); !signal.aborted && now < deadline; now = clock.now()) {
      this.#promote(now)
      if (this.#ready.length > 0) return this.#lend(max, maxBytes)
      if (this.#ended && this.#count === 0) return END_OF_QUEUE
      await this.#changes.next(signal, { clock, ms: Math.min(deadline, this.#delayed.peek()?.dueAt ?? deadline) - now })
    }
    return []
  }

  async settle(settlements: readonly Settlement[]): Promise<readonly SettleFailure[]> {
    const now = this.#clock.now()
    const failures: SettleFailure[] = []
    for (const settlement of settlements) {
      const entry = this.#inFlight.get(settlement.message)
      this.#inFlight.delete(settlement.message)
      if (!entry) failures.push({ message: settlement.message, lost: true })
      else if ('delayMs' in settlement) {
        if (settlement.kind === 'retry') entry.attempt++
        entry.dueAt = now + settlement.delayMs
        this.#schedule(entry, now)
      } else this.#remove(entry, now)
    }
    this.#changes.notify()
    return failures
  }

  async depth(): Promise<QueueDepth> {
    const now = this.#clock.now()
    this.#promote(now)
    const [delayed, inFlight] = [this.#delayed.length, this.#inFlight.size]
    const oldestAgeMs = now - (this.#ready.peek()?.dueAt ?? now)
    return { ready: this.#count - delayed - inFlight, delayed, inFlight, oldestAgeMs }
  }

  #add({ body, key, attributes, delayMs = 0, unique, envelope }: OutgoingMessage, now: number): SendResult {
    const uniqueId = unique ? envelope?.event_id : undefined
    if (uniqueId !== undefined && this.#uniqueIds.has(uniqueId)) return { ok: true, duplicate: true }
    const size = bodySize(body)
    if (this.#count >= this.#capacity || this.#size + size > this.#maxBytes) {
      const limits = `${this.#capacity} messages or ${this.#maxBytes} bytes`
      return { ok: false, error: new SettleqError('QUEUE_FULL', `Memory queue "${this.name}" is full at ${limits}.`) }
    }
    const entry = {
      sequence: ++this.#sequence,
      body,
      size,
      key,
      attributes,
      uniqueId,
      attempt: 1,
      dueAt: now + delayMs,
    }
    this.#count++
    this.#size += size
    if (uniqueId !== undefined) this.#uniqueIds.add(uniqueId)
    const followers = key === undefined ? undefined : this.#followers.get(indexableId(key))
    if (followers) followers.push(entry)
    else {
      if (key !== undefined) this.#followers.set(indexableId(key), new Fifo())
      this.#schedule(entry, now)
    }
    return { ok: true }
  }

  #remove({ size, uniqueId, key }: Entry, now: number): void {
    this.#count--
    this.#size -= size
    if (uniqueId !== undefined) this.#uniqueIds.delete(uniqueId)
    if (key === undefined) return
    const next = this.#followers.get(indexableId(key))?.shift()
    if (next) this.#schedule(next, now)
    else this.#followers.delete(indexableId(key))
  }

  #schedule(entry: Entry, now: number): void {
    if (entry.dueAt > now) this.#delayed.push(entry)
    else this.#ready.push(entry)
  }

  #promote(now: number): void {
    while ((this.#delayed.peek()?.dueAt ?? Number.POSITIVE_INFINITY) <= now) {
      this.#ready.push(this.#delayed.pop() as Entry)
    }
  }

  #lend(max: number, maxBytes: number): Message[] {
    const messages: Message[] = []
    let size = 0
    do {
      const entry = this.#ready.shift() as Entry
      const { sequence, body, attempt, key, attributes } = entry
      const message = { id: `${this.#idPrefix}-${sequence}`, body, attempt, key, attributes }
      this.#inFlight.set(message, entry)
      messages.push(message)
      size += entry.size
    } while (messages.length < max && size < maxBytes && this.#ready.length > 0)
    return messages
  }
}
