import type { Attributes, Message } from '../../ports/index.ts'
import { BETWEEN_ENTRIES, isWrapped, unwrap } from './entries.ts'

export interface ClaimedRow {
  id: string
  origin: string | null
  place: number
  attempt: number
  expiries: number
  crashes: number
  key: string | null
  bodies: string
}

/** A row of the table while we hold it. */
export interface LeasedRow {
  readonly id: string
  readonly lease: string
  readonly size: number
  /** When the claim was sent, by our clock. */
  readonly leasedAt: number
  /** Until then, by our clock, nobody else can have taken it. */
  oursUntil: number
}

export class LeasedMessage implements Message {
  readonly id: string
  readonly body: unknown
  readonly attempt: number
  readonly expiries: number
  readonly crashes: number
  declare readonly key?: string
  declare readonly attributes?: Attributes
  // Private, so that a handler which logs or compares its message sees only the message.
  readonly #row: LeasedRow
  readonly #at: number

  private constructor(id: string, entry: string, claimed: ClaimedRow, row: LeasedRow, at: number) {
    this.id = id
    this.body = entry
    this.attempt = claimed.attempt
    this.expiries = claimed.expiries
    this.crashes = claimed.crashes
    this.#row = row
    this.#at = at
    if (claimed.key !== null) this.key = claimed.key
    if (isWrapped(entry)) Object.assign(this, unwrap(entry))
  }

  get leasedAt(): number {
    return this.#row.leasedAt
  }

  static unpack(rows: readonly ClaimedRow[], lease: string, leasedAt: number, oursUntil: number): Message[] {
    const messages: Message[] = []
    for (const claimed of rows) {
      const entries = claimed.bodies.split(BETWEEN_ENTRIES)
      const row = { id: claimed.id, lease, size: entries.length, leasedAt, oursUntil }
      const prefix = `${claimed.origin ?? claimed.id}.`
      for (let at = 0; at < entries.length; at++) {
        messages.push(new LeasedMessage(prefix + (claimed.place + at), entries[at] as string, claimed, row, at))
      }
    }
    return messages
  }

  static rowOf(message: Message): LeasedRow {
    return (message as LeasedMessage).#row
  }

  static placeOf(message: Message): number {
    return (message as LeasedMessage).#at
  }
}

/** A bit string for the row, set at the places of these messages. */
export function maskOf(row: LeasedRow, messages: readonly Message[]): string {
  const bits = new Array<number>(row.size).fill(0)
  for (const message of messages) bits[LeasedMessage.placeOf(message)] = 1
  return bits.join('')
}

/** The two array parameters by which SQL knows leased rows. */
export function idsAndLeases(rows: readonly LeasedRow[]): [string, string] {
  return [`{${rows.map(({ id }) => id).join()}}`, `{${rows.map(({ lease }) => lease).join()}}`]
}
