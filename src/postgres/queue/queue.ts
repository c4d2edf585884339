import { systemClock } from '../../core/clock.ts'
import { byteLength } from '../../core/text.ts'
import {
  type AdapterCapabilities,
  type AdapterContext,
  type Database,
  type Message,
  type OutgoingMessage,
  type Queue,
  type QueueDepth,
  type ReceiveRequest,
  type SendResult,
  type SettleFailure,
  type Settlement,
  SettleqError,
  type Transaction,
} from '../../ports/index.ts'
import { insertDeadLetters } from '../dead-letters/index.ts'
import type { QueueHost } from './host.ts'
import { idsAndLeases, LeasedMessage, maskOf } from './leased.ts'
import { Receiver } from './receiver.ts'
import { Sender } from './sender.ts'
import { type Settled, settleRows } from './settle.ts'

const LARGEST_BODY = 16_000_000

const EXTEND = 'select id, busy from settleq.extend($1::text::bigint[], $2::text::bigint[], $3::float8)'

const RECORD_START = `
  update settleq.messages set started = coalesce(started | $3::text::varbit, $3::text::varbit)
  where id = $1::bigint and lease is not distinct from $2::bigint and bit_count(pending & $3::text::varbit) = 1
  returning id`

const LIMIT_IDLING =
  "select set_config('idle_in_transaction_session_timeout', least($1::float8, 2e9)::integer::text, true)"

const DEPTH = `
  select coalesce(sum(count) filter (where not held and due_at <= now()), 0)::float8 as ready,
    coalesce(sum(count) filter (where not held and due_at > now()), 0)::float8 as delayed,
    coalesce(sum(count) filter (where held), 0)::float8 as "inFlight",
    settleq.ms(now()) - settleq.ms(min(due_at) filter (where not held and due_at <= now())) as "oldestAgeMs"
  from (
    select due_at, coalesce(leased_until > now(), false) as held, coalesce(bit_count(pending), size - taken) as count
    from settleq.messages where queue = $1::text
  ) as rows`

/** A durable queue in the table `settleq.messages`, for any number of processes. */
export class PostgresQueue implements Queue {
  readonly name: string
  readonly kind: string
  readonly database: Database
  readonly supports = { unique: true, tx: true } as const
  readonly capabilities: AdapterCapabilities = {
    durable: true,
    countsDeliveries: false,
    ordered: true,
    batchSize: 5_000,
    parallelReceives: false,
    lingerMs: 0,
  }
  declare readonly extend?: (messages: readonly Message[]) => Promise<readonly Message[]>
  readonly #host: QueueHost
  readonly #sender: Sender
  readonly #receiver: Receiver
  /** Messages whose settlement got no answer, and so may have been committed. */
  readonly #inDoubt = new WeakSet<Message>()
  /** Null where leases never run out. Of consumers that share the queue, the longest lease holds. */
  #leaseMs: number | null = null
  #consumers: number = 0
  #listening: Promise<() => Promise<void>> | undefined

  constructor(name: string, host: QueueHost) {
    this.name = name
    this.kind = host.database.kind
    this.database = host.database
    this.#host = host
    this.#receiver = new Receiver(name, host)
    this.#sender = new Sender(name, host, () => this.#receiver.wake())
    if (!host.alone) this.extend = (messages) => this.#extend(messages)
  }

  send(messages: readonly OutgoingMessage[], tx?: Transaction): Promise<readonly SendResult[]> {
    // Asked here, because further on this call shares its statement with those of other callers.
    const error = tx ? undefined : this.#host.selfWait()
    return error ? Promise.resolve(messages.map(() => ({ ok: false, error }))) : this.#sender.send(messages, tx)
  }

  refusal({ body }: OutgoingMessage): string | undefined {
    // No character takes more than three bytes for each of its units, so most bodies need no measuring.
    const mayBeLarge = (typeof body === 'string' || body instanceof Uint8Array) && body.length * 3 > LARGEST_BODY
    return mayBeLarge && byteLength(body) > LARGEST_BODY ? 'the body is over the limit of 16,000,000 bytes.' : undefined
  }

  flush(): Promise<void> {
    return this.#sender.flush()
  }

  async start({ leaseMs, observer }: AdapterContext): Promise<void> {
    await this.#host.ready()
    if (!this.#host.alone) this.#leaseMs = this.#consumers > 0 ? Math.max(this.#leaseMs ?? 0, leaseMs) : leaseMs
    this.#consumers++
    this.#receiver.sweep()
    this.#listening ??= this.#receiver.listen(observer)
    await this.#listening
  }

  async stop(): Promise<void> {
    if (this.#consumers === 0 || --this.#consumers > 0) return
    const listening = this.#listening
    this.#listening = undefined
    await (await listening)?.()
  }

  async receive(request: ReceiveRequest): Promise<readonly Message[]> {
    if (this.#consumers === 0) throw new SettleqError('NOT_RUNNING', `Start queue "${this.name}" before receiving.`)
    return this.#receiver.receive(request, this.#leaseMs)
  }

  async settle(settlements: readonly Settlement[]): Promise<readonly SettleFailure[]> {
    let settled: Settled
    try {
      settled = await this.#write(settlements)
    } catch (error) {
      for (const { message } of settlements) this.#inDoubt.add(message)
      this.#receiver.sweep()
      throw error
    }
    if (settled.firstDue !== null) this.#receiver.wake(settled.firstDue)
    if (Object.keys(settled.lost).length === 0) return []
    return settlements
      .filter(({ message }) => settled.lost[LeasedMessage.rowOf(message).id] && !this.#wasSettledByUs(message))
      .map(({ message }) => ({ message, lost: true }))
  }

  async recordStart(message: Message): Promise<boolean> {
    const row = LeasedMessage.rowOf(message)
    return (await this.#host.engine.query(RECORD_START, [row.id, row.lease, maskOf(row, [message])])).length > 0
  }

  async depth(): Promise<QueueDepth> {
    const [row] = await this.#host.general.query<QueueDepth>(DEPTH, [this.name])
    const { oldestAgeMs, ...counts } = row as QueueDepth
    return oldestAgeMs === null ? counts : { ...counts, oldestAgeMs }
  }

  #write(settlements: readonly Settlement[]): Promise<Settled> {
    const { engine } = this.#host
    const dead = settlements.filter((settlement) => settlement.kind === 'dead-letter')
    if (dead.length === 0) return settleRows(engine, this.name, settlements)
    return engine.transaction(async (tx) => {
      // A process that froze here must not keep its locks beyond its lease.
      if (this.#leaseMs !== null) await tx.query(LIMIT_IDLING, [this.#leaseMs])
      const settled = await settleRows(tx, this.name, settlements)
      const ours = dead.filter(({ message }) => !settled.lost[LeasedMessage.rowOf(message).id])
      if (ours.length > 0)
        await insertDeadLetters(
          tx,
          ours.map(({ letter }) => letter),
        )
      return settled
    })
  }

  async #extend(messages: readonly Message[]): Promise<readonly Message[]> {
    const rows = [...new Set(messages.map(LeasedMessage.rowOf))]
    const oursUntil = systemClock.now() + (this.#leaseMs as number)
    const kept = new Set<string>()
    for (let asking = rows; asking.length > 0; ) {
      const parameters = [...idsAndLeases(asking), this.#leaseMs]
      const again = new Set<string>()
      for (const { id, busy } of await this.#host.engine.query<{ id: string; busy: boolean }>(EXTEND, parameters)) {
        if (busy) again.add(id)
        else kept.add(id)
      }
      asking = asking.filter(({ id }) => again.has(id))
    }
    for (const row of rows) if (kept.has(row.id)) row.oursUntil = oursUntil
    return messages.filter((message) => !kept.has(LeasedMessage.rowOf(message).id) && !this.#wasSettledByUs(message))
  }

  /** For a message whose row has gone: while its lease lasts, only we can have removed it. */
  #wasSettledByUs(message: Message): boolean {
    return this.#inDoubt.has(message) && systemClock.now() < LeasedMessage.rowOf(message).oursUntil
  }
}
