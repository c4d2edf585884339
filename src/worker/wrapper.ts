import * as v from 'valibot'
import { exactText } from '../core/body.ts'
import type { Cargo } from '../core/cloudflare-limits.ts'
import { isStorable, toBytes } from '../core/text.ts'
import { DEAD_LETTER_REASONS, type ErrorDetail, type NewDeadLetter } from '../ports/index.ts'

// A stored format: a DLQ holds these across deploys, so version 1 must open in every later release.
//
// A DLQ also holds bare bodies that Cloudflare moved, and outsiders may have written those. The wrapper is
// therefore an object with a byte array inside, sent as `v8`: no body sent as text, bytes or JSON can be that.
const FORMAT = 'dead-letter'
const VERSION = 1
const FRAME_BYTES = 100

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
const Wrapper = v.object({ settleq: v.literal(FORMAT), version: v.literal(VERSION), letter: v.instance(Uint8Array) })

/** A `NewDeadLetter` as a message for the DLQ. */
export function wrap(letter: unknown): Cargo {
  const json = toBytes(JSON.stringify(letter))
  const body = { settleq: FORMAT, version: VERSION, letter: json }
  return { body, contentType: 'v8', bytes: json.byteLength + FRAME_BYTES }
}

/** The letter in a body, or nothing if the body is anything but a sound wrapper. */
export function unwrap(body: unknown): NewDeadLetter | undefined {
  try {
    return v.parse(Letter, JSON.parse(exactText(v.parse(Wrapper, body).letter) ?? ''))
  } catch {
    return undefined
  }
}
