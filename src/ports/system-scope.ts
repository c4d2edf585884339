import type { DeadLetter, DeadLetterReason, DeadLetterStatus, NewDeadLetter } from './dead-letter.ts'

export interface DeadLetterRecorder {
  /** Stores every letter or rejects. One whose `queue` and `message_id` are already stored is skipped. */
  record(letters: readonly NewDeadLetter[]): Promise<void>
}

export interface StoredLetter extends DeadLetter {
  /** Whether its queue is in the same database, so that the database alone can replay it. */
  local: boolean
}

/** A letter less the fields whose size has no bound. */
export type LetterSummary = Omit<StoredLetter, 'body' | 'edited_body' | 'attributes'>

/** Which letters. Every condition that is given must hold. Times are milliseconds since the epoch. */
export interface LetterSelection {
  readonly statuses: readonly DeadLetterStatus[]
  readonly ids?: readonly string[]
  /** No letter recorded after this one. */
  readonly maxId?: string
  readonly queue?: string
  readonly topic?: string
  readonly reason?: DeadLetterReason
  readonly event_id?: string
  readonly fingerprint?: string
  readonly body_hash?: string
  /** The hash of the body that was replayed in its place. */
  readonly edited_hash?: string
  /** Found in the error, the values of its detail, the topic, event id, key or body. ASCII letters match in either case. */
  readonly text?: string
  /** Inclusive. */
  readonly since?: number
  /** Exclusive. */
  readonly until?: number
}

/** A letter's place in the order of all letters: by time, then by id. Ids are integers that only grow. */
export interface LetterPosition {
  readonly receivedAt: number
  readonly id: string
}

export interface LetterRef extends LetterPosition {
  readonly status: DeadLetterStatus
  /** Roughly what reading it would take. */
  readonly bytes: number
}

export interface LetterPage {
  readonly order: 'newest' | 'oldest'
  readonly limit: number
  /** Only letters that come later in that order. */
  readonly after?: LetterPosition
  /** How many letters to pass over first. */
  readonly offset?: number
}

/** Letters that failed in the same way. `error`, `reason`, `queue` and `topic` are those of the newest. */
export interface DeadLetterGroup extends Pick<DeadLetter, 'error' | 'reason' | 'queue' | 'topic'> {
  group: string
  count: number
  first_seen: string
  last_seen: string
  /** The id of the newest. */
  latest_id: string
}

export interface LetterClaim {
  readonly token: string
  /** Only letters that still have this status are claimed. */
  readonly status: DeadLetterStatus
  readonly ttlMs: number
}

export interface LetterResolution {
  readonly token: string
  readonly status: Exclude<DeadLetterStatus, 'dead'>
  readonly edit?: { readonly body: string; readonly hash: string }
}

/** The untenanted store operations. Handlers never get it. No read may come from a cache. */
export interface SystemScope extends DeadLetterRecorder {
  find(selection: LetterSelection, page: LetterPage): Promise<LetterRef[]>
  /** Those that exist, in any order. */
  get(ids: readonly string[]): Promise<StoredLetter[]>
  summaries(ids: readonly string[]): Promise<LetterSummary[]>
  /** The highest id stored, or `'0'`. */
  lastId(): Promise<string>
  count(selection: LetterSelection): Promise<number>
  /** The largest first. */
  groups(selection: LetterSelection, limit: number): Promise<DeadLetterGroup[]>
  /** Counts by the start of their bucket, a whole number of minutes long. Empty buckets are left out. */
  timeline(selection: LetterSelection, bucketMs: number): Promise<Map<number, number>>
  /** Takes or renews each letter that no other token holds, and resolves with the ids that this token now holds. */
  claim(ids: readonly string[], claim: LetterClaim): Promise<string[]>
  /** Sets the status of those that the token still holds, and ends their claim. */
  mark(ids: readonly string[], resolution: LetterResolution): Promise<void>
  /** Ends the claim on those that the token still holds. */
  release(ids: readonly string[], token: string): Promise<void>
  /** Resolves with how many were deleted. */
  purge(ids: readonly string[]): Promise<number>
}
