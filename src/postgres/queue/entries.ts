import { base64ToUint8Array, uint8ArrayToBase64 } from 'uint8array-extras'
import { wireBody } from '../../core/body.ts'
import { isStorable } from '../../core/text.ts'
import type { Attributes, OutgoingMessage } from '../../ports/index.ts'

// JSON never holds these three bare, so an event's body is stored as it is and read with one split.
export const BETWEEN_ROWS = '\x1d'
export const BETWEEN_ENTRIES = '\x1e'
const WRAPPED = '\x1f'

interface Wrapper {
  text?: string
  bytes?: string
  attributes?: Attributes
  /** The key as it was sent, where the indexed form differs. */
  key?: string
}

/** A message as the `bodies` column holds it. Throws if its body or attributes have no such form. */
export function toEntry({ body: value, attributes }: OutgoingMessage, key?: string): string {
  const body = wireBody(value)
  if (typeof body === 'string' && !attributes && key === undefined && isPlain(body)) return body
  const content = typeof body === 'string' ? { text: body } : { bytes: uint8ArrayToBase64(body as never) }
  return WRAPPED + JSON.stringify({ ...content, attributes, key } satisfies Wrapper)
}

export function isWrapped(entry: string): boolean {
  return entry[0] === WRAPPED
}

export function unwrap(entry: string): { body: string | Uint8Array; attributes?: Attributes; key?: string } {
  const { text, bytes = '', ...rest }: Wrapper = JSON.parse(entry.slice(1))
  return { body: text ?? base64ToUint8Array(bytes), ...rest }
}

function isPlain(text: string): boolean {
  return (
    text !== '' &&
    !isWrapped(text) &&
    !text.includes(BETWEEN_ENTRIES) &&
    !text.includes(BETWEEN_ROWS) &&
    isStorable(text)
  )
}
