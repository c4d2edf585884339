import * as v from 'valibot'
import { DEAD_LETTER_REASONS, DEAD_LETTER_STATUSES, SettleqError } from '../../ports/index.ts'
import { cleanText, isStorable } from '../text.ts'

const MOST_LETTERS = 1_000
const MOST_SPLITS = 8
const ISO_TIME = /^\d{4}-\d\d-\d\d(T\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d))?$/

export function badRequest(message: string): SettleqError {
  return new SettleqError('BAD_REQUEST', message)
}

/** The input as the schema gives it, or an error that names the first field at fault. */
export function parseRequest<Schema extends v.GenericSchema>(schema: Schema, input: unknown): v.InferOutput<Schema> {
  const result = v.safeParse(schema, input, { abortEarly: true })
  if (result.success) return result.output
  const [issue] = result.issues
  throw badRequest(`${cleanText(v.getDotPath(issue) ?? 'The request', 100)} ${issue.message}.`)
}

/** An object with no other fields: one that is misspelt and ignored would widen an action. */
export function fields<Entries extends v.ObjectEntries>(
  entries: Entries,
): v.StrictObjectSchema<Entries, v.ErrorMessage<v.StrictObjectIssue>> {
  const known = Object.keys(entries).join(', ') || 'none'
  return v.strictObject(entries, ({ expected }) =>
    expected === 'never' ? `is not a known field. The known ones are: ${known}` : 'must be a JSON object',
  )
}

function oneOf<const Options extends readonly string[]>(options: Options): v.PicklistSchema<Options, string> {
  return v.picklist(options, `must be one of ${options.join(', ')}`)
}

function isTime(text: string): boolean {
  if (!ISO_TIME.test(text) || Number.isNaN(Date.parse(text))) return false
  // Date.parse takes 31 February for a day in March.
  const day = text.slice(0, 10)
  return new Date(day).toISOString().startsWith(day)
}

const storable = v.pipe(v.string('must be a string'), v.check(isStorable, 'may not hold NUL or a lone surrogate'))
export const text = v.pipe(storable, v.nonEmpty('may not be empty'))

/** As a query string gives it. */
export const flag = v.pipe(
  oneOf(['true', 'false', '1', '0']),
  v.transform((word) => word === 'true' || word === '1'),
)

const time = v.pipe(
  text,
  v.check(isTime, 'must be an ISO 8601 date, or a time with its zone such as 2027-01-31T03:00:00Z'),
  v.transform(Date.parse),
)

function digits(message: string): v.GenericSchema<string | number, string> {
  return v.pipe(
    v.union([v.string(), v.pipe(v.number(), v.safeInteger(message))], message),
    v.transform(String),
    v.regex(/^(0|[1-9]\d{0,17})$/, message),
  )
}

const LIMIT_RULE = `must be an integer from 1 to ${MOST_LETTERS}`
const limit = v.pipe(
  digits(LIMIT_RULE),
  v.transform(Number),
  v.minValue(1, LIMIT_RULE),
  v.maxValue(MOST_LETTERS, LIMIT_RULE),
)
const id = digits('must be the id of a dead letter, which is a whole number')

const filter = {
  queue: v.optional(text),
  topic: v.optional(text),
  reason: v.optional(oneOf(DEAD_LETTER_REASONS)),
  event_id: v.optional(text),
  group: v.optional(text),
  q: v.optional(v.pipe(text, v.maxLength(500, 'may have at most 500 characters'))),
  since: v.optional(time),
  until: v.optional(time),
  status: v.optional(oneOf([...DEAD_LETTER_STATUSES, 'resolved', 'all'])),
}
const filterSchema = fields(filter)
export type Filter = v.InferOutput<typeof filterSchema>

export const listSchema = fields({
  ...filter,
  limit: v.optional(limit, 50),
  cursor: v.optional(text),
  brief: v.optional(flag),
})

export const groupsSchema = fields({ ...filter, limit: v.optional(limit, 100) })

export const timelineSchema = fields({
  ...filter,
  split: v.optional(
    v.pipe(
      text,
      v.transform((groups) => groups.split(',')),
      v.maxLength(MOST_SPLITS, `may name at most ${MOST_SPLITS} groups`),
    ),
  ),
})

export const detailSchema = fields({ id })

const IDS_RULE = `must be a list of 1 to ${MOST_LETTERS} ids`
export const actionSchema = fields({
  ids: v.optional(v.pipe(v.array(id, IDS_RULE), v.nonEmpty(IDS_RULE), v.maxLength(MOST_LETTERS, IDS_RULE))),
  filter: v.optional(filterSchema),
  cursor: v.nullish(text),
  limit: v.optional(limit, 500),
  dry_run: v.optional(v.boolean('must be true or false')),
  body: v.optional(storable),
})
export type Action = v.InferOutput<typeof actionSchema>
