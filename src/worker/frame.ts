import * as v from 'valibot'
import { exactText } from '../core/body.ts'
import type { Cargo } from '../core/cloudflare-limits.ts'
import { isRecord } from '../core/options.ts'
import { toBytes } from '../core/text.ts'

// Our own messages share their queues with bodies that outsiders may have written. Ours are therefore objects with
// a byte array inside, sent as `v8`: no body sent as text, bytes or JSON can be that.

interface Format {
  readonly settleq: string
  readonly version: number
}

const FRAME_BYTES = 100

/** A message with `content`, as JSON, in its `field`. */
export function frame(format: Format, field: string, content: unknown): Cargo & { readonly body: Format } {
  const json = toBytes(JSON.stringify(content))
  return { body: { ...format, [field]: json }, contentType: 'v8', bytes: json.byteLength + FRAME_BYTES }
}

/** The content, or nothing if the body is anything but a sound message of this format. */
export function readFrame<Content>(
  { settleq, version }: Format,
  field: string,
  schema: v.GenericSchema<unknown, Content>,
  body: unknown,
): Content | undefined {
  if (!isRecord(body) || body.settleq !== settleq || body.version !== version) return undefined
  try {
    return v.parse(schema, JSON.parse(exactText(v.parse(v.instance(Uint8Array), body[field])) ?? ''))
  } catch {
    return undefined
  }
}
