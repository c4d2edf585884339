import type { DeadLetterReason, ErrorDetail } from '../ports/index.ts'
import { digest } from './text.ts'

const LONGEST_SAMPLE = 300

// What differs between two occurrences of one failure. A quoted word that names a part of the program stays.
const PARTICULARS: readonly (readonly [RegExp, string])[] = [
  [/Unexpected token .*/s, 'Unexpected token'],
  [/(?<!(?:relation|column|constraint|reading|setting) )(?<!\w)(["'`]).*?\1(?!\w)/g, '#'],
  [/(:\/\/[^\s/]+)\/\S*/g, '$1'],
  [/\S+@\S+/g, '#'],
  [/\b[a-z]+_(?=\w*[A-Z])\w{6,}/g, '#'],
  [/[\w-]*\d[\w-]*|\b[a-f]{8,}\b/g, '#'],
  [/#(?:[\s.,:/+=]*#)+/g, '#'],
]

/** Equal for the same failure, whatever ids and numbers its message holds. */
export function fingerprint(reason: DeadLetterReason, error: ErrorDetail): string {
  const parts: string[] = [reason]
  // Why a body does not parse differs with every body; that it does not parse is the failure.
  for (let link: ErrorDetail | undefined = error; link; link = reason === 'undecodable' ? undefined : link.cause) {
    parts.push(link.name, link.code ?? '', generalise(link.message))
  }
  return digest(parts.join('\n')).slice(0, 16)
}

function generalise(message: string): string {
  const sample = message.slice(0, 2 * LONGEST_SAMPLE)
  return PARTICULARS.reduce((text, [pattern, mask]) => text.replace(pattern, mask), sample).slice(0, LONGEST_SAMPLE)
}
