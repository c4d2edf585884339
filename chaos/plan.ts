import type { DeadLetterReason } from 'settleq'

export const LEASE_MS = 2_000
export const ACCOUNTS = 200
export const EXIT_CODES = { poisoned: 77, couldNotStart: 75 } as const

/** What a message tells its handler to do. */
export interface Script {
  /** Fail transiently on this many attempts. */
  readonly failures?: number
  readonly ms?: number
  readonly refuse?: boolean
  readonly exit?: boolean
}

export interface Transfer {
  readonly from: number
  readonly to: number
  readonly amount: number
}

/** What the sender knows of an event. */
export interface Sent {
  readonly id: string
  /** The dead letter that it must become. Absent for a healthy one. */
  readonly doom?: DeadLetterReason
  readonly key?: string
  readonly transfer?: Transfer
  /** False if its send failed, so that it may or may not be in the queue. */
  accepted: boolean
}
