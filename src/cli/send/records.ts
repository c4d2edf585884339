import { parseExactJson } from '../../http/exact-json.ts'
import { decodeText, invalidFile } from '../../native/resources/files.ts'
import type { Input } from './input.ts'
import { type Piece, Splitter } from './splitter.ts'

export interface JsonRecord extends Omit<Piece, 'bytes'> {
  readonly value: unknown
  readonly size: number
  /** Whether its numbers are kept as text, which only lossless-json can write again. */
  readonly lossless: boolean
}

// A number that a double may not write back as it was: long, with a fraction or an exponent, or a negative zero.
const FRAGILE_NUMBER = /(?:^|[:,[])\s*(?:-0|-?\d{16}|-?\d+[.eE][-+\d.eE]*\s*(?:[,\]}]|$))/

/** The file's values in order, a few at a time. The first that is not JSON ends it with an error that names its line. */
export async function* readRecords(input: Input): AsyncGenerator<Iterable<JsonRecord>> {
  const splitter = new Splitter(input.name)
  for await (const chunk of input.chunks()) yield parseEach(splitter.push(chunk), input.name)
  yield parseEach(splitter.end(), input.name)
}

function* parseEach(pieces: Iterable<Piece>, name: string): Generator<JsonRecord> {
  for (const { number, line, bytes } of pieces) {
    const text = decodeText(bytes, name, line)
    const lossless = FRAGILE_NUMBER.test(text)
    let value: unknown
    try {
      value = lossless ? parseExactJson(text) : JSON.parse(text)
    } catch (error) {
      const why = text.includes('\0')
        ? 'it holds NUL, as UTF-16 does. Save the file as UTF-8'
        : (error as Error).message
      throw invalidFile(name, line, `the value that starts here is not valid JSON: ${why}.`)
    }
    yield { number, line, value, size: bytes.length, lossless }
  }
}
