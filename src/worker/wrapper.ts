import * as v from 'valibot'
import type { Cargo } from '../core/cloudflare-limits.ts'
import { isStorable } from '../core/text.ts'
import { DEAD_LETTER_REASONS, type ErrorDetail, type NewDeadLetter } from '../ports/index.ts'
import { frame, readFrame } from './frame.ts'

// A stored format: a DLQ holds these across deploys, so version 1 must open in every later release.
const FORMAT = { settleq: 'dead-letter', version: 1 } as const

const Text = v.pipe(v.string(), v.check(isStorable))
const Label = v.pipe(Text, v.maxLength(512))
const Detail: v.GenericSchema<ErrorDetail> = v.object({
  name: Text,
  message: Text,
  code: v.optional(Text),
  stack: v.optional(Text),
  cause: v.optional(v.lazy(() => Detail)),
  errors: v.optional(v.array(v.lazy(() => Detail))),
})
const Letter = v.object({
  queue: Label,
  message_id: Label,
  topic: Label,
  event_id: v.nullable(Label),
  key: v.nullable(Label),
  consumer: v.nullable(Label),
  // Cloudflare's messages have none.
  attributes: v.null(),
  body: Text,
  body_encoding: v.picklist(['utf8', 'base64']),
  content_type: v.picklist(['text', 'bytes', 'json', 'v8']),
  reason: v.picklist(DEAD_LETTER_REASONS),
  attempts: v.nullable(v.pipe(v.number(), v.integer(), v.minValue(1), v.maxValue(2 ** 31 - 1))),
  error: Text,
  error_detail: v.nullable(Detail),
  fingerprint: Label,
  body_hash: Label,
  trace_id: v.nullable(Label),
})

/** A `NewDeadLetter` as a message for the DLQ. */
export function wrap(letter: unknown): Cargo {
  return frame(FORMAT, 'letter', letter)
}

/** The letter in a body, or nothing if the body is anything but a sound wrapper. */
export function unwrap(body: unknown): NewDeadLetter | undefined {
  return readFrame(FORMAT, 'letter', Letter, body)
}
