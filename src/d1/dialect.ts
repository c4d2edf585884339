import { MINUTE_MS } from '../core/triage/timeline.ts'
import type { LetterSelection } from '../ports/index.ts'
import type { Dialect } from '../sql/dialect.ts'
import type { Statement } from '../sql/statement.ts'

const NOW = "cast(round(unixepoch('subsec') * 1000) as integer)"
const TALLIED_FIELDS = ['statuses', 'queue', 'topic', 'reason', 'fingerprint', 'since', 'until']

export const SQLITE: Dialect = {
  table: 'settleq_dead_letters',
  claims: 'settleq_dead_letter_claims',
  now: NOW,
  lock: '',
  uncached: 'true',
  parameter: (position) => `?${position}`,
  idAmong: (list) => `id in (select value from json_each('[' || ${list} || ']'))`,
  fromMs: (ms) => ms,
  toMs: (time) => time,
  nowPlus: (ms) => `${NOW} + ${ms}`,
  roundDown: (time, stepMs) => `${time} / ${stepMs} * ${stepMs}`,
  // D1 caps a LIKE pattern at 50 bytes.
  contains: (column, text) => `instr(lower(${column}), ${text}) > 0`,
  tallies,
}

/** Whole minutes come from the table of counts, and only the part minutes at each end from the letters. */
function tallies(sql: Statement, selection: LetterSelection): string | undefined {
  const given = Object.entries(selection).filter(([, value]) => value !== undefined)
  if (given.some(([field]) => !TALLIED_FIELDS.includes(field))) return undefined
  const since = selection.since && Math.ceil(selection.since / MINUTE_MS) * MINUTE_MS
  const until = selection.until && Math.floor(selection.until / MINUTE_MS) * MINUTE_MS
  if (since !== undefined && until !== undefined && since >= until) return undefined
  const whole = sql.where({ ...selection, since, until })
  const parts = [`select fingerprint, received_at, letters from settleq_dead_letter_tallies where ${whole}`]
  if (since !== selection.since) parts.push(sql.singles({ ...selection, until: since }))
  if (until !== selection.until) parts.push(sql.singles({ ...selection, since: until }))
  return parts.join(' union all ')
}
