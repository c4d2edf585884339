import parseDuration from 'parse-duration'
import { SettleqError } from '../ports/index.ts'

// Lower case only: '6M' means months to many, and minutes to the parser.
const DURATION_PART = /\d+(?:\.\d+)? ?[a-z]+/g

export function invalidOption(field: string, expected: string, value: unknown): SettleqError {
  const shown = typeof value === 'string' ? JSON.stringify(value) : isRecord(value) ? 'an object' : String(value)
  return new SettleqError('INVALID_OPTION', `${field} must be ${expected}, but is ${shown}.`)
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}

export function isName(value: unknown): value is string {
  return typeof value === 'string' && value !== ''
}

export function nameOption(field: string, value: unknown): string {
  if (!isName(value)) throw invalidOption(field, 'a non-empty string', value)
  return value
}

/** Refuses a misspelt field, which would otherwise leave its default quietly in force. */
export function fieldsOption<Options>(
  field: string,
  value: Options,
  known: readonly (keyof Options & string)[],
): Options {
  const expected = `an object with any of ${known.join(', ')}`
  if (!isRecord(value)) throw invalidOption(field, expected, value)
  const unknown = Object.keys(value).find((name) => !(known as readonly string[]).includes(name))
  if (unknown !== undefined)
    throw new SettleqError('INVALID_OPTION', `${field} must be ${expected}, but has ${unknown}.`)
  return value
}

export function countOption(field: string, value: unknown, min: number = 1): number {
  if (typeof value !== 'number' || !Number.isSafeInteger(value) || value < min) {
    throw invalidOption(field, `an integer from ${min}`, value)
  }
  return value
}

/** Milliseconds, or undefined if the value is not a duration. */
export function toMilliseconds(value: unknown): number | undefined {
  const ms = typeof value === 'string' ? sumOfParts(value) : value
  return typeof ms === 'number' && Number.isFinite(ms) && ms >= 0 ? ms : undefined
}

// parse-duration skips what it does not know, so that '5 mimutes 3s' would pass as three seconds.
function sumOfParts(text: string): number | undefined {
  if (text.replace(DURATION_PART, '').trim() !== '') return undefined
  return text.match(DURATION_PART)?.reduce((sum, part) => sum + (parseDuration(part) ?? Number.NaN), 0)
}

export function durationOption(field: string, value: unknown, minMs: number = 0): number {
  const ms = toMilliseconds(value)
  if (ms === undefined || ms < minMs) {
    throw invalidOption(field, `a duration such as '30s' or '2m 30s'${minMs > 0 ? `, from ${minMs}ms` : ''}`, value)
  }
  return ms
}
