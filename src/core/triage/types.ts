import type {
  DeadLetterGroup,
  DeadLetterReason,
  DeadLetterStatus,
  LetterSummary,
  StoredLetter,
} from '../../ports/index.ts'

/** `resolved` is replayed or discarded. */
export type StatusFilter = DeadLetterStatus | 'resolved' | 'all'

/** Every field that is given must hold. An unknown field is an error. */
export interface DeadLetterFilter {
  queue?: string
  topic?: string
  reason?: DeadLetterReason
  event_id?: string
  group?: string
  /** Text in the error, its stack and causes, the topic, event id, key or body. */
  q?: string
  /** Received at or after: an ISO 8601 date, or a time with its zone. */
  since?: string
  /** Received before. */
  until?: string
  /** By default `dead`; for a purge, `resolved`. */
  status?: StatusFilter
}

export interface ListQuery extends DeadLetterFilter {
  /** 1 to 1,000; by default 50. A page may be shorter, and with `q` even empty, so only `next_cursor` tells the end. */
  limit?: number
  cursor?: string
  /** Leaves out bodies and attributes: the result is a `DeadLetterList<LetterSummary>`. */
  brief?: boolean
}

export interface DeadLetterList<Letter = StoredLetter> {
  /** Newest first. */
  dead_letters: Letter[]
  next_cursor: string | null
}

export interface GroupList {
  /** Largest first. */
  groups: DeadLetterGroup[]
  /** Every letter that matches, in these groups or beyond the limit. */
  total: number
}

export interface TimelineQuery extends DeadLetterFilter {
  /** Up to 8 groups, with commas between, that each bucket also counts apart. */
  split?: string
}

/** From `since`, or the oldest match, to `until`, or now. */
export interface Timeline {
  bucket_ms: number
  /** Oldest first, at most 120, empty ones included. None if there is neither a `since` nor a match. */
  buckets: { start: string; count: number; groups?: Record<string, number> }[]
}

export interface DeadLetterDetail extends StoredLetter {
  /** Earlier failures of the same body on this queue, also from before an edit. Newest first, at most 20. */
  history: LetterSummary[]
}

export type ActionName = 'replay' | 'discard' | 'purge'

/** One step of an action. Repeat it with `cursor` set to `next_cursor` until that is null. */
export interface ActionRequest {
  /** 1 to 1,000 ids. Give either this or `filter`. */
  ids?: string[]
  /** It may not be empty: every dead letter is `{ status: 'dead' }`. */
  filter?: DeadLetterFilter
  cursor?: string | null
  /** The most letters in this step: 1 to 1,000; by default 500. */
  limit?: number
  /** Changes nothing, and counts the whole action at once. */
  dry_run?: boolean
  /** For the replay of one id: the text to send in place of its body. */
  body?: string
}

/** A letter that was left as it is. */
export interface Refusal {
  id: string
  reason: string
}

export interface ActionResult {
  /** How many this step changed. It is 0, with a cursor, while another operator holds the next letter. */
  count: number
  next_cursor: string | null
  refused: Refusal[]
  /** From a dry run. As the first `cursor` of the real run, it leaves out letters that arrive in between. */
  start_cursor?: string
}
