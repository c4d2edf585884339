import { LosslessNumber } from 'lossless-json'

// One pattern for a whole string would overflow the stack on a long one.
const ESCAPE_QUOTE_OR_NUMBER = /\\.|"|-?\d[\d.eE+-]*/g

/**
 * As `JSON.parse`, but a number that would not be written back as it was becomes a `LosslessNumber`.
 * The parser of lossless-json takes tens of bytes for each character of a string, which a Worker does not have.
 */
export function parseExactJson(text: string): unknown {
  const value: unknown = JSON.parse(text)
  const mark = crypto.randomUUID()
  const marked = quoteFragileNumbers(text, mark)
  if (marked.length === text.length) return value
  return JSON.parse(marked, (_name, member: unknown) =>
    typeof member === 'string' && member.startsWith(mark) ? new LosslessNumber(member.slice(mark.length)) : member,
  )
}

function quoteFragileNumbers(json: string, mark: string): string {
  let quoted = ''
  let copied = 0
  let inString = false
  for (const { 0: token, index } of json.matchAll(ESCAPE_QUOTE_OR_NUMBER)) {
    if (token === '"') inString = !inString
    else if (!inString && String(Number(token)) !== token) {
      quoted += `${json.slice(copied, index)}"${mark}${token}"`
      copied = index + token.length
    }
  }
  return quoted + json.slice(copied)
}
