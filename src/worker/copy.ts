import * as v from 'valibot'
import { exactText } from '../core/body.ts'
import { type Cargo, packBody } from '../core/cloudflare-limits.ts'
import { toBytes } from '../core/text.ts'
import type { Message } from '../ports/index.ts'
import { frame, readFrame } from './frame.ts'

/** A message as it comes back from a snooze. With `until`, in milliseconds since the epoch, it has longer to wait. */
export interface Copy extends Message {
  readonly until?: number
}

// A stored format: a queue holds these across deploys, so version 1 must open in every later release.
const FORMAT = { settleq: 'copy', version: 1 } as const

const Note = v.object({
  id: v.pipe(v.string(), v.nonEmpty()),
  /** The attempts that were used before this copy. */
  attempts: v.pipe(v.number(), v.integer(), v.minValue(0), v.maxValue(1e9)),
  until: v.optional(v.number()),
  type: v.picklist(['text', 'bytes', 'json', 'v8']),
})

/** A `Copy` as a message for its own queue. */
export function wrapCopy(copy: unknown): Cargo {
  const { id, attempt, until, body } = copy as Copy
  const { contentType: type, bytes } = packBody(body)
  const note: v.InferOutput<typeof Note> = { id, attempts: attempt - 1, until, type }
  const framed = frame(FORMAT, 'note', note)
  return { ...framed, body: { ...framed.body, body: compact(body, type) }, bytes: framed.bytes + bytes }
}

/** The message that this one stands for, or nothing if its body is anything but a sound copy. */
export function unwrapCopy({ body, attempt }: Message): Copy | undefined {
  const note = readFrame(FORMAT, 'note', Note, body)
  if (!note) return undefined
  const { id, attempts, until, type } = note
  try {
    const original = expand((body as { body: unknown }).body, type)
    return { id, body: original, attempt: attempts + attempt, ...(until !== undefined && { until }) }
  } catch {
    return undefined
  }
}

// As UTF-8, because `v8` may take two bytes for every character of a string, and takes the whole buffer of a view.
function compact(body: unknown, type: Cargo['contentType']): unknown {
  if (type === 'v8') return body
  if (type === 'bytes') return new Uint8Array(body as Uint8Array)
  return toBytes(type === 'text' ? (body as string) : JSON.stringify(body))
}

function expand(body: unknown, type: Cargo['contentType']): unknown {
  if (type === 'v8') return body
  const bytes = v.parse(v.instance(Uint8Array), body)
  if (type === 'bytes') return bytes
  const text = v.parse(v.string(), exactText(bytes))
  return type === 'text' ? text : JSON.parse(text)
}
