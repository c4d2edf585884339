import type { MiddlewareHandler } from 'hono'
import { bodyLimit } from 'hono/body-limit'
import { exactText } from '../core/body.ts'
import { badRequest } from '../core/triage/requests.ts'
import { explain } from '../core/triage/resend.ts'
import { SettleqError } from '../ports/index.ts'
import { parseExactJson } from './exact-json.ts'
import type { AppContext } from './options.ts'

const LARGEST_BODY_BYTES = 8 * 1024 * 1024

export const limitBody: MiddlewareHandler = bodyLimit({
  maxSize: LARGEST_BODY_BYTES,
  onError(): never {
    throw new SettleqError('TOO_LARGE', `A request may have at most ${LARGEST_BODY_BYTES} bytes. Send it in parts.`)
  },
})

/** The query's parameters, less the empty ones that a form sends. */
export function readQuery(c: AppContext): Record<string, string> {
  const entries = [...new URL(c.req.url).searchParams].filter(([, value]) => value !== '')
  const query = Object.fromEntries(entries)
  if (Object.keys(query).length < entries.length) throw badRequest('A query parameter may be given only once.')
  return query
}

export async function readBytes(c: AppContext): Promise<Uint8Array> {
  return new Uint8Array(await c.req.arrayBuffer())
}

/** Whatever the content type, since `curl -d` calls everything a form. Numbers keep their digits. */
export async function readJson(c: AppContext): Promise<unknown> {
  const text = exactText(await readBytes(c))
  if (text === undefined) throw badRequest('The body is not UTF-8 text.')
  try {
    return parseExactJson(text.replace(/^\uFEFF/, ''))
  } catch (error) {
    throw badRequest(
      error instanceof RangeError ? 'The body is nested too deeply.' : `The body is not JSON. ${explain(error)}`,
    )
  }
}
