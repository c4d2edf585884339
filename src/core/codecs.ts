import { type Codec, type Envelope, type Message, SettleqError } from '../ports/index.ts'
import { invalidOption, isName, isRecord } from './options.ts'

type Stringify = (value: unknown) => string | undefined
type Field<Payload> = string | ((payload: Payload) => string | number | undefined)

/** How to name an event whose body is only its payload. */
export interface PayloadCodecOptions<Payload> {
  /** By default the queue's name. */
  topic?: Field<Payload>
  /** By default the broker's message id. */
  eventId?: Field<Payload>
  key?: Field<Payload>
}

const utf8 = new TextDecoder('utf-8', { fatal: true })

/** The default: a body is `{ event_id, topic, payload, … }`, as text, bytes or an object. */
export function envelope(): Codec {
  return {
    decode(message: Message): Envelope {
      const value = readValue(message.body)
      const flaw = envelopeFlaw(value)
      if (flaw) throw new SettleqError('UNDECODABLE', `The body is not an envelope: ${flaw}.`)
      return value as Envelope
    },
    encode: toJson,
  }
}

/** A body is the payload, as JSON. */
export function json<Payload = unknown>(options: PayloadCodecOptions<Payload> = {}): Codec {
  return payloadCodec(
    options,
    (body) => ({ payload: readValue(body) }),
    (event, stringify) => toJson(event.payload, stringify),
  )
}

/** A body is the payload, as text. */
export function text(options: PayloadCodecOptions<string> = {}): Codec {
  return payloadCodec(
    options,
    (body) => ({ payload: textOf(body) }),
    ({ payload }) => {
      if (typeof payload !== 'string') throw new SettleqError('INVALID_EVENT', 'The text codec needs a string payload.')
      return payload
    },
  )
}

/** A body is `{ body, meta, attempts }`, as Python's onestep writes it. Any other body is taken as the payload. */
export function onestep<Payload = unknown>(options: PayloadCodecOptions<Payload> = {}): Codec {
  return payloadCodec(
    options,
    (body) => {
      const value = valueOrText(body)
      if (!isRecord(value) || !('body' in value)) return { payload: value, meta: {}, attempts: 0 }
      return { payload: value.body, meta: isRecord(value.meta) ? value.meta : {}, attempts: value.attempts ?? 0 }
    },
    (event, stringify) =>
      toJson({ body: event.payload ?? null, meta: event.meta ?? {}, attempts: event.attempts ?? 0 }, stringify),
  )
}

export function codecOption(codec: Codec): Codec {
  if (typeof codec?.decode !== 'function') throw invalidOption('codec', 'a codec such as envelope() or json()', codec)
  return codec
}

/** What keeps a value from being an envelope, if anything. */
export function envelopeFlaw(value: unknown): string | undefined {
  if (!isRecord(value)) return 'it is not a JSON object'
  if (!isName(value.event_id)) return 'event_id must be a non-empty string'
  if (!isName(value.topic)) return 'topic must be a non-empty string'
  if (value.key != null && !isName(value.key)) return 'key must be a non-empty string'
  if (value.meta != null && !isRecord(value.meta)) return 'meta must be an object'
  return undefined
}

function payloadCodec<Payload>(
  options: PayloadCodecOptions<Payload>,
  read: (body: unknown) => { payload: unknown },
  encode: Codec['encode'],
): Codec {
  const pick = (name: keyof typeof options, payload: unknown): string | undefined => {
    const field = options[name]
    const value = typeof field === 'function' ? field(payload as Payload) : field
    if (value == null) return undefined
    if (isName(value) || Number.isFinite(value)) return String(value)
    throw new SettleqError('UNDECODABLE', `The codec's ${name} is not a non-empty string for this payload.`)
  }
  return {
    decode(message: Message, queue: string): Envelope {
      const fields = read(message.body)
      const key = pick('key', fields.payload)
      return {
        event_id: pick('eventId', fields.payload) ?? message.id,
        topic: pick('topic', fields.payload) ?? queue,
        ...fields,
        ...(key !== undefined && { key }),
      }
    },
    encode,
    keyOf: options.key === undefined ? undefined : (payload) => pick('key', payload),
  }
}

export function toJson(value: unknown, stringify: Stringify = JSON.stringify): string {
  // JSON.stringify leaves these two raw, and SQS refuses them.
  return (stringify(value) ?? 'null').replace(/[\uFFFE\uFFFF]/g, (raw) => `\\u${raw.charCodeAt(0).toString(16)}`)
}

function isSerialised(body: unknown): body is string | Uint8Array {
  return typeof body === 'string' || body instanceof Uint8Array
}

function textOf(body: unknown): string {
  if (typeof body === 'string') return body
  try {
    return utf8.decode(body as Uint8Array)
  } catch {
    throw new SettleqError('UNDECODABLE', 'The body is not UTF-8 text.')
  }
}

function readValue(body: unknown): unknown {
  // A copy, so that a handler cannot change what a retry or a dead letter will hold.
  if (!isSerialised(body)) return structuredClone(body)
  const source = textOf(body)
  try {
    return JSON.parse(source)
  } catch (cause) {
    throw new SettleqError('UNDECODABLE', 'The body is not valid JSON.', { cause })
  }
}

function valueOrText(body: unknown): unknown {
  try {
    return readValue(body)
  } catch {
    return textOf(body)
  }
}
