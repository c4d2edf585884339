import * as v from 'valibot'
import { restoreBody } from '../core/body.ts'
import { toJson } from '../core/codecs.ts'
import { buildDeadLetter, hashBody } from '../core/dead-letter.ts'
import { cleanText, isStorable } from '../core/text.ts'
import { DEAD_LETTER_REASONS, type Message, type NewDeadLetter } from '../ports/index.ts'
import { packAttributes } from './attributes.ts'
import { noteFor, type Receipt } from './sqs-message.ts'
import { isSqsText, type WireMessage } from './wire.ts'

// For people in the AWS console. The drain reads the note.
const REASON = 'settleq.reason'
const ERROR = 'settleq.error'
const BRIEF_ERROR_LENGTH = 200

const name = v.pipe(v.string(), v.nonEmpty(), v.maxLength(256), v.check(isStorable))

// Anyone who can send to the queue can write a note, and no note may make the store refuse a row.
const LetterSchema = v.object({
  queue: name,
  message_id: name,
  topic: name,
  event_id: v.nullable(name),
  key: v.nullable(name),
  consumer: v.nullable(name),
  reason: v.picklist(DEAD_LETTER_REASONS),
  attempts: v.nullable(v.pipe(v.number(), v.integer(), v.minValue(0), v.maxValue(2 ** 31 - 1))),
  error_detail: v.unknown(),
  fingerprint: name,
  trace_id: v.nullable(name),
  body_encoding: v.picklist(['utf8', 'base64']),
  content_type: v.picklist(['text', 'bytes', 'json', 'v8']),
  /** The body is a JSON string, because SQS would not take it as it is. */
  quoted: v.boolean(),
})

const QuotedBody = v.pipe(v.string(), v.parseJson(), v.string(), v.check(isStorable))

/** A letter as a message for a DLQ, from the fullest form to the barest. The last fits wherever the message did. */
export function* formsOf(letter: NewDeadLetter): Generator<WireMessage> {
  const { body: text, attributes: own, error, error_detail, body_hash: _hash, ...fields } = letter
  const quoted = !isSqsText(text)
  const body = quoted ? toJson(text) : text
  const attributes = withoutLabels(own ?? {})
  const note = noteFor(body)
  const reason = { ...attributes, [REASON]: letter.reason }
  const brief = error_detail && {
    name: error_detail.name,
    message: cleanText(error_detail.message, BRIEF_ERROR_LENGTH),
  }
  yield {
    body,
    attributes: packAttributes({ ...reason, [ERROR]: error }, { ...note, letter: { ...fields, quoted, error_detail } }),
  }
  yield { body, attributes: packAttributes(reason, { ...note, letter: { ...fields, quoted, error_detail: brief } }) }
  yield { body, attributes: packAttributes(attributes, note) }
  // Attributes can grow on their way back out, and a letter that never fits would hold its slot for ever.
  // So can base64: text with NUL, which only the JSON of an SNS wrapper can bring, goes back into JSON.
  const original = letter.content_type === 'text' && restoreBody(letter)
  yield { body: typeof original === 'string' && !isSqsText(original) ? toJson(original) : body, attributes: {} }
}

/** The letter that a message of `formsOf` carries, if it is one. */
export function readLetter(message: Message, { raw, note }: Receipt): NewDeadLetter | undefined {
  const parsed = v.safeParse(LetterSchema, note.letter)
  if (!parsed.success) return undefined
  const { quoted, error_detail: error, ...fields } = parsed.output
  const stored = v.safeParse(quoted ? QuotedBody : v.string(), raw.Body)
  if (!stored.success) return undefined
  const original = { ...message, body: stored.output, attributes: withoutLabels(message.attributes ?? {}) }
  const letter = buildDeadLetter({ queue: fields.queue, message: original, reason: fields.reason, error })
  return { ...letter, ...fields, body: stored.output, body_hash: hashBody({ body: stored.output }) }
}

function withoutLabels({
  [REASON]: _reason,
  [ERROR]: _error,
  ...own
}: Record<string, unknown>): Record<string, unknown> {
  return own
}
