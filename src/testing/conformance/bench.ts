import assert from 'node:assert/strict'
import { systemClock } from '../../core/clock.ts'
import { invalidOption } from '../../core/options.ts'
import { splitBatches } from '../../core/split.ts'
import { toBatchAdapter } from '../../engine/basic-adapter.ts'
import {
  type Adapter,
  type BatchAdapter,
  END_OF_QUEUE,
  type Message,
  type OutgoingMessage,
  type Settlement,
  type Sink,
} from '../../ports/index.ts'

// Whole seconds, because some brokers know nothing finer.
export const LEASE_MS = 2_000
export const DELAY_MS = 1_000
// A broker's clock is not ours.
export const CLOCK_SLACK_MS = 50
const PATIENCE_MS = 40_000
const QUIET_MS = 300

export interface ConformanceTarget {
  readonly adapter: Adapter
  /** Puts one message in the queue. Not needed if the adapter is a sink. */
  push?(body: string | Uint8Array, options: { key?: string }): unknown
  close?(): unknown
}

export type Case = (bench: Bench) => Promise<void>

/** The case is about something that this adapter does not claim. */
export class NotApplicable extends Error {}

/** One adapter under test, driven as the engine drives it. */
export class Bench {
  readonly adapter: BatchAdapter
  readonly #target: ConformanceTarget
  #started: boolean = false

  constructor(target: ConformanceTarget) {
    this.#target = target
    this.adapter = toBatchAdapter(target.adapter)
  }

  async start(leaseMs: number = 30_000): Promise<void> {
    await this.#stop()
    await this.adapter.start?.({ clock: systemClock, observer: () => {}, leaseMs })
    this.#started = true
  }

  async close(): Promise<void> {
    await this.#stop().finally(() => this.#target.close?.())
  }

  async push(bodies: readonly (string | Uint8Array)[], key?: string): Promise<void> {
    const target = this.#target
    const sink = target.adapter as Partial<Sink>
    if (target.push) {
      for (const body of bodies) await target.push(body, { key })
      return
    }
    if (!sink.send) throw invalidOption('push', 'a function, since the adapter is no sink', undefined)
    const results = await sink.send(bodies.map((body): OutgoingMessage => ({ body, key })))
    for (const result of results) if (!result.ok) throw result.error
    assert.equal(results.length, bodies.length, 'send must give one result for each message')
  }

  async receive(max: number, signal: AbortSignal, maxBytes: number = 1_000_000): Promise<readonly Message[]> {
    const asked = Math.min(max, this.adapter.capabilities.batchSize)
    const messages = await this.adapter.receive({ max: asked, maxBytes, signal })
    assert.ok(messages !== END_OF_QUEUE, 'the queue under test must not end')
    assert.ok(messages.length <= asked, `asked for ${asked} messages and got ${messages.length}`)
    return messages
  }

  async take(count: number, maxBytes?: number): Promise<Message[]> {
    const signal = AbortSignal.timeout(PATIENCE_MS)
    const taken: Message[] = []
    while (taken.length < count && !signal.aborted) {
      taken.push(...(await this.receive(count - taken.length, signal, maxBytes)))
    }
    assert.equal(taken.length, count, `only ${taken.length} of ${count} messages arrived`)
    return taken
  }

  async takeOne(): Promise<Message> {
    return (await this.take(1))[0] as Message
  }

  async expectNothing(why: string, ms: number = QUIET_MS): Promise<void> {
    const signal = AbortSignal.timeout(ms)
    while (!signal.aborted) assert.deepEqual(await this.receive(10, signal), [], why)
  }

  async settle(...settlements: Settlement[]): Promise<void> {
    const limits = { maxCount: this.adapter.capabilities.batchSize, maxBytes: 0, sizeOf: () => 0 }
    for (const batch of splitBatches(settlements, limits)) {
      assert.deepEqual(await this.adapter.settle(batch), [], 'a settlement failed')
    }
  }

  ack(...messages: Message[]): Promise<void> {
    return this.settle(...messages.map((message): Settlement => ({ kind: 'ack', message })))
  }

  async #stop(): Promise<void> {
    if (!this.#started) return
    this.#started = false
    await this.adapter.stop?.()
  }
}

export function bodiesOf(messages: readonly Message[]): unknown[] {
  return messages.map(({ body }) => body)
}
