import { base64ToUint8Array, uint8ArrayToBase64 } from 'uint8array-extras'
import { SettleqError, type StoredBody } from '../ports/index.ts'
import { render } from './render.ts'
import { isStorable, toBytes } from './text.ts'

const exactUtf8 = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true })

/** The bytes as text, a BOM included, or undefined if they are not UTF-8. */
export function exactText(bytes: Uint8Array): string | undefined {
  try {
    return exactUtf8.decode(bytes)
  } catch {
    return undefined
  }
}

/** A body as delivered, in a form that `restoreBody` turns back into the same value. It never throws. */
export function storeBody(body: unknown): StoredBody {
  if (body instanceof Uint8Array) {
    const text = exactText(body)
    return text !== undefined && isStorable(text)
      ? { body: text, body_encoding: 'utf8', content_type: 'bytes' }
      : { body: uint8ArrayToBase64(body as Uint8Array<ArrayBuffer>), body_encoding: 'base64', content_type: 'bytes' }
  }
  // A string with a lone surrogate has no UTF-8 form, so it goes on to be stored as JSON.
  if (typeof body === 'string' && body.isWellFormed()) {
    return isStorable(body)
      ? { body, body_encoding: 'utf8', content_type: 'text' }
      : { body: uint8ArrayToBase64(toBytes(body)), body_encoding: 'base64', content_type: 'text' }
  }
  const json = exactJson(body)
  return { body: json ?? render(body), body_encoding: 'utf8', content_type: json === undefined ? 'v8' : 'json' }
}

export function restoreBody({ body, body_encoding, content_type }: StoredBody): unknown {
  if (content_type === 'v8') {
    throw new SettleqError(
      'REPLAY_REFUSED',
      'The body held values that JSON cannot, so only a rendering of it was kept. Replay it with an edited body.',
    )
  }
  if (content_type === 'json') return JSON.parse(body)
  if (body_encoding === 'utf8') return content_type === 'text' ? body : toBytes(body)
  const bytes = base64ToUint8Array(body)
  return content_type === 'text' ? exactUtf8.decode(bytes) : bytes
}

/** Near enough to its bytes for bounding memory, and free to take. An object counts for nothing. */
export function bodySize(body: unknown): number {
  return typeof body === 'string' || body instanceof Uint8Array ? body.length : 0
}

/** A body for a broker that carries only text and bytes. Throws if JSON would change it. */
export function wireBody(body: unknown): string | Uint8Array {
  if (typeof body === 'string' || body instanceof Uint8Array) return body
  const json = exactJson(body)
  if (json === undefined) {
    throw new SettleqError('MESSAGE_REFUSED', 'The body is not text, bytes or a value that JSON can hold.')
  }
  return json
}

function exactJson(value: unknown): string | undefined {
  try {
    return holdsOnlyJson(value) ? JSON.stringify(value) : undefined
  } catch {
    return undefined
  }
}

// A cycle unfolds for ever, and shared references can unfold a tiny value into a huge one.
const LONGEST_JSON = 16_000_000
const LENGTH_OF_A_VALUE = 8

function holdsOnlyJson(root: unknown): boolean {
  const pending = [root]
  let length = 0
  while (pending.length > 0 && length <= LONGEST_JSON) {
    const value = pending.pop()
    if (typeof value === 'string') length += value.length
    else if (typeof value === 'object' && value !== null) {
      const isList = Array.isArray(value)
      if (!isList && ![Object.prototype, null].includes(Object.getPrototypeOf(value))) return false
      const members = isList ? value : Object.entries(value).flatMap((entry) => (entry[1] === undefined ? [] : entry))
      length += LENGTH_OF_A_VALUE * members.length
      if (length <= LONGEST_JSON) for (const member of members) pending.push(member)
    } else if (value !== null && typeof value !== 'boolean' && !Number.isFinite(value)) return false
  }
  return length <= LONGEST_JSON
}
