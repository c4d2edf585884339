import { type AdapterContext, type BatchAdapter, type Cancel, SettleqError } from '../ports/index.ts'
import { Deadlines } from './deadline.ts'
import type { Held, Lease } from './held.ts'

const LONGEST_TICK_MS = 1_000

export interface LeaseOptions extends AdapterContext {
  readonly adapter: BatchAdapter
  /** These are no longer safely ours: the broker said so, which sets `lost`, or their lease ran out unrenewed. */
  onLost(messages: Held[]): void
  /** Called about once a second while anything is held. */
  onTick?(): void
}

/** Knows every message that is held, and renews their leases at a third of their length. */
export class Leases {
  count: number = 0
  bytes: number = 0
  readonly #options: LeaseOptions
  readonly #leases = new Set<Lease>()
  #cancelTick: Cancel | undefined
  #renewing: Deadlines | undefined

  constructor(options: LeaseOptions) {
    this.#options = options
  }

  hold(members: Held[]): void {
    if (members.length === 0) return
    const { clock, adapter, leaseMs } = this.#options
    const now = clock.now()
    // The answer may have been slow, or the process frozen, while the lease was already running.
    const renewedAt = Math.min(now, members[0]?.message.leasedAt ?? now)
    const expiresAt = adapter.extend ? renewedAt + leaseMs : Number.POSITIVE_INFINITY
    const lease = { members, open: members.length, receivedAt: now, renewedAt, expiresAt }
    for (const held of members) {
      held.lease = lease
      this.bytes += held.bytes
    }
    this.count += members.length
    this.#leases.add(lease)
    if (!this.#cancelTick) this.#schedule()
  }

  /** The message is settled, or given up. */
  drop(held: Held): void {
    const lease = held.lease as Lease
    held.stage = 'settled'
    this.count--
    this.bytes -= held.bytes
    if (--lease.open === 0) this.#leases.delete(lease)
    if (this.count === 0) this.stopRenewing()
  }

  /** Until the next `hold`. */
  stopRenewing(): void {
    this.#renewing?.lift()
    this.#cancelTick?.()
    this.#cancelTick = undefined
  }

  all(): Held[] {
    return [...this.#leases].flatMap(unsettled)
  }

  #schedule(): void {
    const { clock, leaseMs } = this.#options
    this.#cancelTick = clock.after(Math.min(leaseMs / 6, LONGEST_TICK_MS), () => this.#tick())
  }

  #tick(): void {
    const { clock, leaseMs, onLost, onTick } = this.#options
    this.#schedule()
    const now = clock.now()
    const leases = [...this.#leases]
    // One slow message must not keep its whole batch in memory.
    for (const lease of leases) lease.members = unsettled(lease)
    const due = leases.filter(({ renewedAt }) => now >= renewedAt + leaseMs / 3)
    if (due.length > 0 && !this.#renewing) this.#renew(due, now)
    const expired = leases.filter(({ expiresAt }) => now >= expiresAt).flatMap(unsettled)
    if (expired.length > 0) onLost(expired)
    onTick?.()
  }

  #renew(leases: Lease[], askedAt: number): void {
    const { adapter, clock, observer, leaseMs, onLost } = this.#options
    const members = leases.flatMap(unsettled).filter(({ stage, lost }) => stage !== 'writing' && !lost)
    if (!adapter.extend || members.length === 0) return
    const renewing = new Deadlines(clock)
    this.#renewing = renewing
    const renewal = (async (): Promise<void> => {
      const call = adapter.extend?.(members.map(({ message }) => message))
      const gone = new Set(call && (await renewing.answer(call)))
      for (const lease of leases) Object.assign(lease, { renewedAt: askedAt, expiresAt: askedAt + leaseMs })
      const lost = members.filter(({ message, stage }) => gone.has(message) && stage !== 'settled')
      for (const held of lost) held.lost = true
      if (lost.length > 0) onLost(lost)
    })()
      .catch((error: unknown) => observer({ type: 'fault', operation: 'extend', queue: adapter.name, error }))
      .finally(() => {
        this.#renewing = undefined
        for (const held of members) held.renewal = undefined
      })
    for (const held of members) held.renewal = renewal
  }
}

function unsettled({ members }: Lease): Held[] {
  return members.filter(({ stage }) => stage !== 'settled')
}

export function leaseLost(): SettleqError {
  return new SettleqError('LEASE_LOST', 'The lease ran out, so another consumer may have this message.')
}
