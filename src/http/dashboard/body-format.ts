import type { StoredBody } from '../../ports/dead-letter.ts'

// Past these a browser takes seconds to lay the text out. The whole body is always there to copy or download.
const MOST_CHARACTERS = 100_000
const MOST_PIECES = 10_000
const MOST_HEX_BYTES = 4_096
const DEEPEST_INDENT = 16

const JSON_TOKEN = /("[^"\\]*(?:\\.[^"\\]*)*"?)(\s*:)?|[[{]\s*[\]}]|[[\]{},]|[^\s[\]{},]+/g

export interface Piece {
  readonly text: string
  readonly kind?: 'key' | 'string' | 'literal'
}

export interface FormattedBody {
  readonly pieces: readonly Piece[]
  /** False when only the start is shown. */
  readonly whole: boolean
}

export function bodyBytes({ body, body_encoding }: StoredBody): Uint8Array<ArrayBuffer> {
  if (body_encoding === 'utf8') return new TextEncoder().encode(body)
  return Uint8Array.from(atob(body), (character) => character.charCodeAt(0))
}

export function isJson(text: string): boolean {
  return jsonFault(text) === undefined
}

export function jsonFault(text: string): string | undefined {
  try {
    JSON.parse(text)
  } catch (error) {
    return (error as Error).message
  }
}

export function formatText(text: string): FormattedBody {
  return { pieces: [{ text: text.slice(0, MOST_CHARACTERS) }], whole: text.length <= MOST_CHARACTERS }
}

/** Indents valid JSON without parsing it, so that digits, escapes, key order and repeated keys stay as they were sent. */
export function formatJson(json: string): FormattedBody {
  const pieces: Piece[] = []
  let depth = 0
  const newLine = (): string => `\n${'  '.repeat(Math.min(depth, DEEPEST_INDENT))}`

  for (const [text, string, colon] of json.slice(0, MOST_CHARACTERS).matchAll(JSON_TOKEN)) {
    if (pieces.length >= MOST_PIECES) return { pieces, whole: false }
    if (string && colon) {
      pieces.push({ text: string, kind: 'key' }, { text: ': ' })
    } else if (string) {
      pieces.push({ text: string, kind: 'string' })
    } else if (text === '{' || text === '[') {
      depth++
      pieces.push({ text: text + newLine() })
    } else if (text === '}' || text === ']') {
      depth--
      pieces.push({ text: newLine() + text })
    } else if (text === ',') {
      pieces.push({ text: text + newLine() })
    } else {
      pieces.push(/^[[{]/.test(text) ? { text: text.replace(/\s/g, '') } : { text, kind: 'literal' })
    }
  }
  return { pieces, whole: json.length <= MOST_CHARACTERS }
}

/** JSON is indented. Other text, and JSON too large for that, stays whole and as it is. */
export function indentBody(body: string): string {
  const formatted = isJson(body) ? formatJson(body) : undefined
  return formatted?.whole ? formatted.pieces.map(({ text }) => text).join('') : body
}

export function formatHex(bytes: Uint8Array): FormattedBody {
  const pieces: Piece[] = []
  for (let offset = 0; offset < Math.min(bytes.length, MOST_HEX_BYTES); offset += 16) {
    const row = [...bytes.subarray(offset, offset + 16)]
    const digits = row.map((byte) => byte.toString(16).padStart(2, '0')).join(' ')
    const letters = String.fromCharCode(...row).replace(/[^ -~]/g, '.')
    pieces.push(
      { text: offset.toString(16).padStart(4, '0'), kind: 'key' },
      { text: `  ${digits.padEnd(47)}  ` },
      { text: `${letters}\n`, kind: 'string' },
    )
  }
  return { pieces, whole: bytes.length <= MOST_HEX_BYTES }
}
