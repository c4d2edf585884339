import { invalidFile } from '../../native/resources/files.ts'

/** One value of the file, not yet decoded. */
export interface Piece {
  /** Its place among the values, from 1. */
  readonly number: number
  /** Where it starts, from 1. */
  readonly line: number
  readonly bytes: Buffer
}

/** The value that is being read, with its bytes from earlier chunks. */
interface OpenValue {
  readonly line: number
  readonly parts: Buffer[]
  size: number
}

const LARGEST_PIECE_MIB = 16
const [TAB, LF, CR, SPACE, QUOTE, BACKSLASH, COMMA] = Buffer.from('\t\n\r "\\,')
const [OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('[]{}')
const BOM = Buffer.from('\uFEFF')

/**
 * Cuts JSON Lines, or the members of one JSON array, into values, holding only one at a time.
 * It finds where a value ends and leaves its syntax to the parser. A value may span lines, as jq writes them.
 */
export class Splitter {
  readonly #name: string
  #layout: 'unknown' | 'lines' | 'array' | 'ended' = 'unknown'
  #line = 1
  #count = 0
  #previous: number | undefined
  #depth = 0
  #inString = false
  #escaped = false
  #open: OpenValue | undefined

  constructor(name: string) {
    this.#name = name
  }

  *push(chunk: Buffer): Generator<Piece> {
    let start = 0
    for (let at = 0; at < chunk.length; at++) {
      const byte = chunk[at] as number
      if (!this.#open && this.#starts(byte)) {
        this.#open = { line: this.#line, parts: [], size: 0 }
        start = at
      }
      if (this.#open && this.#ends(byte)) yield this.#close(chunk.subarray(start, at))
      if (byte === CR || (byte === LF && this.#previous !== CR)) this.#line++
      this.#previous = byte
    }
    if (this.#open) this.#keep(chunk.subarray(start))
  }

  *end(): Generator<Piece> {
    if (this.#open && this.#depth > 0) {
      throw invalidFile(this.#name, this.#open.line, 'this value is never closed. Is a bracket missing?')
    }
    if (this.#open) yield this.#close(Buffer.alloc(0))
    if (this.#layout === 'array') {
      throw invalidFile(this.#name, this.#line, 'the array is never closed. Was the file cut short?')
    }
  }

  #starts(byte: number): boolean {
    // Files joined with `cat` have a BOM wherever one of them began.
    if (byte === SPACE || byte === LF || byte === CR || byte === TAB || BOM.includes(byte)) return false
    if (this.#layout === 'ended') {
      throw invalidFile(this.#name, this.#line, 'there is more after the array. Give one array, or one event a line.')
    }
    if (this.#layout === 'unknown') {
      this.#layout = byte === OPEN_LIST ? 'array' : 'lines'
      return this.#layout === 'lines'
    }
    return !this.#separates(byte)
  }

  #ends(byte: number): boolean {
    if (this.#inString) {
      if (this.#escaped) this.#escaped = false
      else if (byte === BACKSLASH) this.#escaped = true
      else if (byte === QUOTE) this.#inString = false
      // No string holds a line break, so this one was cut short.
      return byte === LF || byte === CR
    }
    if (this.#depth <= 0 && this.#separates(byte)) return true
    if (byte === QUOTE) this.#inString = true
    else if (byte === OPEN_OBJECT || byte === OPEN_LIST) this.#depth++
    else if (byte === CLOSE_OBJECT || byte === CLOSE_LIST) this.#depth--
    return false
  }

  #separates(byte: number): boolean {
    if (this.#layout === 'lines') return byte === LF || byte === CR
    if (byte === CLOSE_LIST) this.#layout = 'ended'
    return byte === COMMA || byte === CLOSE_LIST
  }

  #keep(part: Buffer): OpenValue {
    const open = this.#open as OpenValue
    open.parts.push(part)
    open.size += part.length
    if (open.size <= LARGEST_PIECE_MIB * 2 ** 20) return open
    throw invalidFile(this.#name, open.line, `this value is over ${LARGEST_PIECE_MIB} MiB, or is never closed.`)
  }

  #close(last: Buffer): Piece {
    const { line, parts } = this.#keep(last)
    this.#open = undefined
    return { number: ++this.#count, line, bytes: parts.length === 1 ? last : Buffer.concat(parts) }
  }
}
