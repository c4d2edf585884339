import type { Sql } from 'postgres'
import { systemClock } from '../../core/clock.ts'
import { invalidOption } from '../../core/options.ts'
import { splitBatches } from '../../core/split.ts'
import { Batcher } from '../../engine/batcher.ts'
import type { OutgoingMessage, SendResult, Transaction } from '../../ports/index.ts'
import { databaseError, sqlState } from '../errors.ts'
import { type Executor, executorOf } from '../executor.ts'
import { enqueue } from './enqueue.ts'
import type { QueueHost } from './host.ts'
import { type NewRow, type Outgoing, packRows, refused, toOutgoing } from './rows.ts'

const STATEMENT_LIMITS = { maxCount: 5_000, maxBytes: 4_000_000, sizeOf: ({ length }: NewRow): number => length }
const MOST_CALLS_IN_A_WRITE = 5_000
// Bad data and exceeded limits.
const FAULT_OF_A_MESSAGE = /^(22|54)/

interface Call {
  readonly messages: readonly Outgoing[]
  done(): void
}

/** Stores messages. Calls that are made together share a statement, and each resolves on its commit. */
export class Sender {
  readonly #queue: string
  readonly #host: QueueHost
  readonly #onStored: () => void
  readonly #plain: Batcher<Call> = this.#lane(2)
  // One write at a time, so that a key's messages are stored in the order of the calls.
  readonly #keyed: Batcher<Call> = this.#lane(1)
  // Apart, because one of these waits for any open transaction that has sent the same event.
  readonly #unique: Batcher<Call> = this.#lane(4)

  constructor(queue: string, host: QueueHost, onStored: () => void) {
    this.#queue = queue
    this.#host = host
    this.#onStored = onStored
  }

  async send(outgoing: readonly OutgoingMessage[], tx?: Transaction): Promise<readonly SendResult[]> {
    const messages = outgoing.map(toOutgoing)
    if (tx) await this.#sendIn(tx, messages)
    else await new Promise<void>((done) => this.#laneFor(messages).add({ messages, done }))
    return messages.map(({ result }) => result as SendResult)
  }

  async flush(): Promise<void> {
    await Promise.all([this.#plain, this.#keyed, this.#unique].map((lane) => lane.flush()))
  }

  #laneFor(messages: readonly Outgoing[]): Batcher<Call> {
    if (messages.some(({ key }) => key !== null)) return this.#keyed
    return messages.some(({ uniqueId }) => uniqueId !== null) ? this.#unique : this.#plain
  }

  #lane(maxInFlight: number): Batcher<Call> {
    const write = async (calls: Call[]): Promise<void> => {
      const messages: Outgoing[] = []
      for (const call of calls) for (const message of call.messages) messages.push(message)
      try {
        await this.#store(messages)
      } catch (error) {
        for (const message of messages) message.result ??= { ok: false, error }
      }
      this.#onStored()
      for (const call of calls) call.done()
    }
    return new Batcher({ clock: systemClock, maxSize: MOST_CALLS_IN_A_WRITE, maxInFlight, lingerMs: 0, write })
  }

  /** Stops at the first failure that is not one message's own, so that nothing is stored ahead of its turn. */
  async #store(messages: readonly Outgoing[]): Promise<void> {
    for (const rows of splitBatches(packRows(messages), STATEMENT_LIMITS)) {
      try {
        await enqueue(this.#host.general, this.#queue, rows)
      } catch (error) {
        if (!FAULT_OF_A_MESSAGE.test(sqlState(error) ?? '')) throw error
        const suspects = rows.flatMap((row) => row.messages)
        if (suspects.length === 1) (suspects[0] as Outgoing).result = refused((error as Error).cause)
        else for (const half of [suspects.splice(0, suspects.length >> 1), suspects]) await this.#store(half)
      }
    }
  }

  async #sendIn(tx: Transaction, messages: readonly Outgoing[]): Promise<void> {
    const executor = executorOfTransaction(tx)
    await this.#host.ready()
    for (const rows of splitBatches(packRows(messages), STATEMENT_LIMITS)) await enqueue(executor, this.#queue, rows)
    // With one connection, the claim that this starts waits for the commit.
    if (this.#host.alone) this.#onStored()
  }
}

function executorOfTransaction(tx: Transaction): Pick<Executor, 'query'> {
  const { unsafe, query } = tx as { unsafe?: unknown; query?: unknown }
  if (typeof unsafe === 'function') return executorOf(tx as unknown as Sql)
  if (typeof query !== 'function') {
    const expected =
      'a postgres transaction or a client with query(text, params); from an ORM, call settleq.send in SQL'
    throw invalidOption('tx', expected, typeof tx === 'function' ? 'a function' : tx)
  }
  return {
    async query<Row>(text: string, parameters: unknown): Promise<Row[]> {
      try {
        const answer: Row[] | { rows?: Row[] } | undefined = await query.call(tx, text, parameters)
        return Array.isArray(answer) ? answer : (answer?.rows ?? [])
      } catch (error) {
        throw databaseError(error)
      }
    },
  }
}
