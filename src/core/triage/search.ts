import type { ErrorDetail } from '../../ports/index.ts'

/** The plain fields that a selection's `text` is looked for in. `error_detail` is searched too, as JSON. */
export const SEARCHED_FIELDS = ['error', 'topic', 'event_id', 'key', 'body'] as const

const DETAIL_NAMES = ['name', 'message', 'code', 'stack', 'cause', 'errors'] satisfies (keyof ErrorDetail)[]

export interface Search {
  /** For text that has been through `foldCase`. */
  readonly needle: string
  /** As the JSON of a detail spells it. */
  readonly jsonNeedle: string
  /** To take out of that JSON first, or a search for "name" would find every letter. */
  readonly ignored: readonly string[]
}

export function searchFor(text: string): Search {
  const needle = foldCase(text)
  const ignored = DETAIL_NAMES.map((name) => `"${name}":`).filter((label) => label.includes(needle))
  return { needle, jsonNeedle: JSON.stringify(needle).slice(1, -1), ignored }
}

/** ASCII only, which is all that SQLite can do. */
export function foldCase(text: string): string {
  return text.replace(/[A-Z]+/g, (upper) => upper.toLowerCase())
}
