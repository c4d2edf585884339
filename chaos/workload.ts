import { setTimeout as sleep } from 'node:timers/promises'
import { SendError } from 'settleq'
import type { Service } from 'settleq/native'
import { ACCOUNTS, type Script, type Sent } from './plan.ts'
import type { Random } from './random.ts'

const KEYS = 100
const BATCH = 100
const MESSAGES_FOR_EACH_POISON = 50_000
const PAUSE_AFTER_FAILURE_MS = 200

type Job = Pick<Sent, 'doom'> & { readonly script: Script }

/** Sends through the same faults as the consumers, and notes which sends were accepted. */
export class Workload {
  /** In the order sent. */
  readonly sent: Sent[] = []
  /** Messages, so that a transfer counts twice. */
  accepted: number = 0
  readonly #producer: Service
  readonly #random: Random
  readonly #signal: AbortSignal
  #poisons: number = 0

  constructor(producer: Service, random: Random, signal: AbortSignal) {
    this.#producer = producer
    this.#random = random
    this.#signal = signal
  }

  /** Of every ten messages, eight are plain jobs, one has a key and one is a transfer. */
  async sendUpTo(total: number): Promise<void> {
    while (this.accepted < total) {
      await this.#sendJobs('jobs', 8 * BATCH)
      await this.#sendJobs('ordered', BATCH)
      await this.#sendTransfers(BATCH / 2)
      await this.#sendUndecodable()
    }
  }

  #job(queue: string): Job {
    if (queue === 'jobs' && this.#poisons * MESSAGES_FOR_EACH_POISON < this.accepted) {
      this.#poisons++
      return { doom: 'crashed', script: { exit: true } }
    }
    const chance = this.#random(1_000)
    if (chance < 10) return { doom: 'permanent', script: { refuse: true } }
    if (chance < 15) return { doom: 'exhausted', script: { failures: 1_000 } }
    if (chance < 65) return { script: { failures: 1 + this.#random(2) } }
    return { script: { ms: chance < 75 ? this.#random(300) : this.#random(8) } }
  }

  async #sendJobs(queue: string, count: number): Promise<void> {
    const jobs = Array.from({ length: count }, () => {
      const { doom, script } = this.#job(queue)
      const key = queue === 'ordered' ? `k${this.#random(KEYS)}` : undefined
      return { sent: this.#note({ doom, key }), script }
    })
    const events = jobs.map(({ sent, script }) => ({ event_id: sent.id, topic: 'job', key: sent.key, payload: script }))
    const failed = await this.#failures(this.#producer.sendBatch(events, { queue }))
    for (const [index, { sent }] of jobs.entries()) sent.accepted = !failed.has(index)
    this.accepted += count - failed.size
  }

  /** Each is sent until two sends have been accepted. */
  async #sendTransfers(count: number): Promise<void> {
    const events = Array.from({ length: count }, () => {
      const from = this.#random(ACCOUNTS)
      const transfer = { from, to: (from + 1 + this.#random(ACCOUNTS - 1)) % ACCOUNTS, amount: 1 + this.#random(1e6) }
      return { event_id: this.#note({ transfer, accepted: true }).id, topic: 'transfer', payload: transfer }
    })
    for (let copies = 0; copies < 2; ) {
      if ((await this.#failures(this.#producer.sendBatch(events, { queue: 'transfers' }))).size === 0) copies++
    }
    this.accepted += 2 * count
  }

  /** Its body is its id, which is not JSON. */
  async #sendUndecodable(): Promise<void> {
    const sent = this.#note({ doom: 'undecodable' })
    const sending = this.#producer.database?.queue?.('jobs').send([{ body: sent.id }])
    sent.accepted = (await sending?.catch(() => []))?.[0]?.ok === true
    if (sent.accepted) this.accepted++
  }

  #note(facts: Partial<Sent>): Sent {
    const sent = { id: `e${this.sent.length}`, accepted: false, ...facts }
    this.sent.push(sent)
    return sent
  }

  async #failures(sending: Promise<unknown>): Promise<Set<number>> {
    try {
      await sending
      return new Set()
    } catch (error) {
      if (!(error instanceof SendError)) throw error
      await sleep(PAUSE_AFTER_FAILURE_MS, undefined, { signal: this.#signal })
      return new Set(error.failed.map(({ index }) => index))
    }
  }
}
