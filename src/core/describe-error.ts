import type { ErrorDetail } from '../ports/index.ts'
import { hideCredentials } from './redact.ts'
import { render } from './render.ts'
import { cleanText } from './text.ts'

const LONGEST_NAME = 100
const LONGEST_MESSAGE = 2_000
const LONGEST_STACK = 8_000
const MOST_ERRORS = 8

/** Only these few fields are read: an error's others often hold requests, with their tokens and bodies. */
export function describeError(thrown: unknown): ErrorDetail {
  const seen = new Set<unknown>()

  function describe(value: unknown): ErrorDetail {
    seen.add(value)
    const message = read(value, 'message')
    if (typeof message !== 'string') {
      return { name: 'NonError', message: safe(typeof value === 'string' ? value : render(value), LONGEST_MESSAGE) }
    }
    const [name, code, stack, cause, errors] = ['name', 'code', 'stack', 'cause', 'errors'].map((f) => read(value, f))
    const detail: ErrorDetail = {
      name: typeof name === 'string' ? safe(name, LONGEST_NAME) : 'Error',
      message: safe(message, LONGEST_MESSAGE),
    }
    if (typeof code === 'string' || typeof code === 'number') detail.code = safe(String(code), LONGEST_NAME)
    if (typeof stack === 'string') detail.stack = safe(stack, LONGEST_STACK)
    if (cause != null && isNew(cause)) detail.cause = describe(cause)
    if (Array.isArray(errors)) {
      detail.errors = errors.slice(0, MOST_ERRORS).flatMap((member) => (isNew(member) ? [describe(member)] : []))
    }
    return detail
  }

  const isNew = (value: unknown): boolean => seen.size < MOST_ERRORS && !seen.has(value)
  return describe(thrown)
}

/** The error in one line, in the user's own words where there are any. */
export function summarise({ name, message, code, cause, errors }: ErrorDetail): string {
  if (message.trim() === '') {
    const inner = cause ?? errors?.[0]
    return `${name}: ${inner ? summarise(inner) : (code ?? 'no message')}`
  }
  return ['Error', 'ConsumerError', 'SettleqError', 'NonError'].includes(name) ? message : `${name}: ${message}`
}

function safe(text: string, maxLength: number): string {
  // Cut first to bound the work, but with room to see a secret that straddles the limit.
  return cleanText(hideCredentials(text.slice(0, maxLength + 1_000)), maxLength)
}

function read(value: unknown, field: string): unknown {
  try {
    return (value as Record<string, unknown>)[field]
  } catch {
    return undefined
  }
}
