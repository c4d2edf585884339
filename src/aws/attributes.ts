import { base64ToUint8Array, uint8ArrayToBase64 } from 'uint8array-extras'
import * as v from 'valibot'
import { toJson } from '../core/codecs.ts'
import { isRecord } from '../core/options.ts'
import { render } from '../core/render.ts'
import type { Attributes } from '../ports/index.ts'
import { isSqsText, type MessageAttribute, type MessageAttributes } from './wire.ts'

export const MOST_ATTRIBUTES = 10

const NOTE = 'settleq'
const ATTRIBUTE_NAME = /^(?!aws\.|amazon\.)(?=.{1,256}$)[\w-]+(?:\.[\w-]+)*$/i
const DATA_TYPE = /^(?:String|Number|Binary)(?:\.[!-~]{1,200})?$/

// Queued messages outlive a release: add fields, and never change what one means.
const NoteSchema = v.object({
  v: v.literal(1),
  /** The id of the message that this is a copy of. */
  id: v.optional(v.pipe(v.string(), v.nonEmpty())),
  /** The attempts that earlier copies used. */
  attempts: v.optional(v.pipe(v.number(), v.safeInteger(), v.minValue(0), v.maxValue(1e9))),
  /** The end of a snooze that is longer than SQS can delay, in milliseconds since the epoch. */
  until: v.optional(v.pipe(v.number(), v.finite())),
  /** The message's own attributes that found no place beside the note. */
  attributes: v.optional(v.pipe(v.record(v.string(), v.unknown()), v.transform(bounded))),
  /** The body only looks like the wrapper of SNS, and is to be left as it is. */
  literal: v.optional(v.boolean()),
  letter: v.optional(v.unknown()),
})

/** What settleq has to say about a message. It travels as JSON in one attribute. */
export type Note = Omit<v.InferOutput<typeof NoteSchema>, 'v'>

/** At most ten attributes that AWS takes. Earlier ones keep their place; the rest ride in the note. */
export function packAttributes(attributes: Attributes = {}, note?: Note): MessageAttributes {
  const all = Object.entries(attributes).filter(([, value]) => value !== undefined)
  const valid = all.flatMap(([name, value]) => {
    const attribute = toAttribute(value)
    return name !== NOTE && isValidAttribute(name, attribute) ? [[name, attribute] as const] : []
  })
  if (!note && valid.length === all.length && all.length <= MOST_ATTRIBUTES) return Object.fromEntries(valid)
  const placed = Object.fromEntries(valid.slice(0, MOST_ATTRIBUTES - 1))
  const rest = all.filter(([name]) => !Object.hasOwn(placed, name)).map(([name, value]) => [name, storable(value)])
  const text = toJson({ v: 1, ...note, ...(rest.length > 0 && { attributes: Object.fromEntries(rest) }) })
  return { ...placed, [NOTE]: { DataType: 'String', StringValue: text } }
}

/** The reverse, in a form that JSON can hold: a `BinaryValue` is base64. */
export function unpackAttributes(wire: Attributes = {}): { attributes: Attributes; note: Note } {
  const note = readNote((wire[NOTE] as MessageAttribute | undefined)?.StringValue)
  const own = Object.entries(wire).filter(([name]) => !note || name !== NOTE)
  return {
    attributes: { ...Object.fromEntries(own.map(([name, value]) => [name, storable(value)])), ...note?.attributes },
    note: note ?? {},
  }
}

export function isValidAttribute(name: string, attribute: MessageAttribute | undefined): attribute is MessageAttribute {
  if (!isRecord(attribute) || !ATTRIBUTE_NAME.test(name)) return false
  const { DataType, StringValue, BinaryValue } = attribute
  if (typeof DataType !== 'string' || !DATA_TYPE.test(DataType)) return false
  if (DataType.startsWith('Binary')) return BinaryValue instanceof Uint8Array && BinaryValue.length > 0
  return isSqsText(StringValue) && (DataType.startsWith('String') || !Number.isNaN(Number(StringValue)))
}

/** Plain strings and numbers come from queues of other kinds. */
function toAttribute(value: unknown): MessageAttribute | undefined {
  if (typeof value === 'string') return { DataType: 'String', StringValue: value }
  if (Number.isFinite(value)) return { DataType: 'Number', StringValue: String(value) }
  if (!isRecord(value)) return undefined
  const { DataType, StringValue, BinaryValue } = value as unknown as MessageAttribute
  if (StringValue !== undefined) return { DataType, StringValue }
  try {
    return { DataType, BinaryValue: typeof BinaryValue === 'string' ? base64ToUint8Array(BinaryValue) : BinaryValue }
  } catch {
    return undefined
  }
}

function storable(value: unknown): unknown {
  if (!isRecord(value) || typeof value.DataType !== 'string') return value
  const { DataType, StringValue, BinaryValue } = value
  if (BinaryValue instanceof Uint8Array) {
    return { DataType, BinaryValue: uint8ArrayToBase64(BinaryValue as Uint8Array<ArrayBuffer>) }
  }
  return BinaryValue === undefined ? { DataType, StringValue } : { DataType, BinaryValue }
}

/** Anyone can write a note, and one nested too deeply could never be written again. */
function bounded(attributes: Attributes): Attributes {
  return JSON.parse(render(attributes))
}

function readNote(text: string | undefined): Note | undefined {
  if (text === undefined) return undefined
  const result = v.safeParse(v.pipe(v.string(), v.parseJson(), NoteSchema), text)
  return result.success ? result.output : undefined
}
