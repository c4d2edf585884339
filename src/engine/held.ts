import { bodySize } from '../core/body.ts'
import { Delivery } from '../core/delivery.ts'
import type { Cancel, Settlement } from '../ports/index.ts'

/** The messages of one receive, which share a deadline. */
export interface Lease {
  members: Held[]
  open: number
  readonly receivedAt: number
  renewedAt: number
  /** Past this, by our own clock, someone else may have the messages. */
  expiresAt: number
}

/** A delivery that we pulled, and must keep leased until it is settled. */
export class Held extends Delivery {
  lease: Lease | undefined = undefined
  /** `writing` is the time inside the adapter's `settle`, when a renewal could undo a retry's delay. */
  stage: 'waiting' | 'running' | 'concluded' | 'writing' | 'settled' = 'waiting'
  /** The broker has told us that it has another owner. */
  lost: boolean = false
  /** Whether its key waits for it. */
  locksKey: boolean = false
  settlement: Settlement | undefined = undefined
  error: unknown = undefined
  /** A renewal that includes it and has not returned. */
  renewal: Promise<void> | undefined = undefined
  cancelGrace: Cancel | undefined = undefined

  get bytes(): number {
    return bodySize(this.message.body)
  }
}
