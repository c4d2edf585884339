/** A time by the server's clock, and how far off it was when the server said so. */
export interface Due {
  at: number
  inMs: number
}

/** What `settleq.claim` saw. Times are the server's, in milliseconds. */
export interface ClaimReport {
  lease: string | null
  now: number
  /** Nothing more was due. */
  drained: boolean
  /** When the last row that it read was due. */
  reached: number | null
  nextDue: Due | null
  nextExpiry: Due | null
  /** Senders already knew to notify. */
  wasIdle: boolean | null
  took: number
}

const POLL_MS = 1_000
// A send is stamped before it commits, so rows turn up a little behind those already claimed.
const COMMIT_LAG_MS = 50
// Where vacuum is blocked a sweep grows slow, and then takes no more than this share of the time.
const SWEEP_SHARE = 0.05
const LONGEST_SWEEP_GAP_MS = 10_000

/**
 * When to claim, and from where. A claim starts at a cursor, past the index entries that settled rows leave until
 * vacuum comes. A sweep starts from the beginning, for expired leases and for whatever turned up behind the cursor.
 */
export class Schedule {
  #claimAt: number = 0
  #sweepAt: number = 0
  #cursor: number = Number.POSITIVE_INFINITY

  /** By our clock. */
  get claimAt(): number {
    return Math.min(this.#claimAt, this.#sweepAt)
  }

  /** Something falls due. Without a time, it was sent just now. */
  expect(due: Due | undefined, now: number): void {
    this.#claimAt = Math.min(this.#claimAt, now + (due?.inMs ?? 0))
    // Less one, for what rounding took.
    if (due) this.#cursor = Math.min(this.#cursor, due.at - 1)
  }

  sweep(): void {
    this.#sweepAt = 0
  }

  /** Where the claim starts, or null for a sweep. What is heard from now on is kept for the claim after it. */
  begin(now: number): number | null {
    const since = now >= this.#sweepAt ? null : this.#cursor
    this.#claimAt = this.#cursor = Number.POSITIVE_INFINITY
    if (since === null) this.#sweepAt = Number.POSITIVE_INFINITY
    return since
  }

  end(report: ClaimReport, swept: boolean, now: number): void {
    const { drained, reached, nextDue, nextExpiry, wasIdle, took } = report
    this.#cursor = Math.min(this.#cursor, (drained ? report.now : (reached as number)) - COMMIT_LAG_MS)
    // A sender that looked just before we said that we idle has not notified.
    const pause = !drained ? 0 : wasIdle ? POLL_MS : COMMIT_LAG_MS
    this.#claimAt = Math.min(this.#claimAt, now + pause)
    if (nextDue) this.expect(nextDue, now)
    if (!swept) return
    const gap = Math.min(Math.max(POLL_MS, took / SWEEP_SHARE), LONGEST_SWEEP_GAP_MS)
    this.#sweepAt = Math.min(this.#sweepAt, now + Math.min(gap, nextExpiry?.inMs ?? gap))
  }
}
