import type { LetterSelection, NewDeadLetter } from '../ports/index.ts'
import type { Statement } from './statement.ts'

export type SqlValue = string | number | null

/** What Postgres and SQLite spell differently. Arguments and results are SQL, unless their names say otherwise. */
export interface Dialect {
  readonly table: string
  readonly claims: string
  readonly now: string
  /** Ends a select that must see, and then hold off, a change to its rows. */
  readonly lock: string
  /** A condition that is always true, and that every read carries. */
  readonly uncached: string
  parameter(position: number, value: SqlValue): string
  /** Whether `id` is in a list with commas between. */
  idAmong(list: string): string
  fromMs(ms: string): string
  toMs(time: string): string
  nowPlus(ms: string): string
  /** In milliseconds. */
  roundDown(time: string, stepMs: number): string
  /** Whether the column, with its ASCII letters in lower case, holds the text. */
  contains(column: string, text: string): string
  /** A cheaper select than the table's of `fingerprint`, `received_at` and `letters`, for the letters selected. */
  tallies?(statement: Statement, selection: LetterSelection): string | undefined
}

/** The columns that `record` fills, each from the field of its name. */
export const RECORDED_COLUMNS = [
  'queue',
  'message_id',
  'topic',
  'event_id',
  'key',
  'consumer',
  'reason',
  'attempts',
  'error',
  'error_detail',
  'fingerprint',
  'body_hash',
  'trace_id',
  'body_encoding',
  'content_type',
  'body',
  'attributes',
] as const satisfies readonly (keyof NewDeadLetter)[]
