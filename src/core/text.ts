import { sha256 } from '@noble/hashes/sha2.js'
import { bytesToHex } from '@noble/hashes/utils.js'

const encoder = new TextEncoder()

export function toBytes(text: string): Uint8Array<ArrayBuffer> {
  return encoder.encode(text) as Uint8Array<ArrayBuffer>
}

export function byteLength(body: string | Uint8Array): number {
  return (typeof body === 'string' ? toBytes(body) : body).byteLength
}

/** Whether a text column holds the string exactly. */
export function isStorable(text: string): boolean {
  return !text.includes('\0') && text.isWellFormed()
}

/** Bounded text that any store takes: NUL and lone surrogates become U+FFFD. */
export function cleanText(text: string, maxLength: number): string {
  const bounded = text.length > maxLength ? `${text.slice(0, maxLength - 1)}…` : text
  return bounded.replaceAll('\0', '\uFFFD').toWellFormed()
}

/** 128 bits of SHA-256, in hex. */
export function digest(text: string): string {
  return bytesToHex(sha256(toBytes(text)).subarray(0, 16))
}

const LONGEST_ID = 256

/** An id from outside, made fit for an index. Ids that differ still differ. */
export function indexableId(id: string): string {
  if (id.length <= LONGEST_ID && isStorable(id)) return id
  return `${cleanText(id, LONGEST_ID - 33)}#${digest(JSON.stringify(id))}`
}
