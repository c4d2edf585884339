import { SettleqError } from '../ports/errors.ts'
import type { Transport } from './api.ts'
import { reasonOf } from './failure.ts'
import { describePlace } from './place.ts'

const TIMEOUT_MS = 120_000

export function remoteTransport(url: string, givenToken: string | undefined): Transport {
  const base = baseOf(url)
  const token = (givenToken ?? process.env.ADMIN_TOKEN)?.trim()
  if (!token) throw new SettleqError('INVALID_OPTION', `${base} needs its token. Set ADMIN_TOKEN, or pass --token.`)
  // fetch would refuse it too, but would quote it.
  if (/[^ -~]/.test(token)) throw new SettleqError('INVALID_OPTION', 'The token holds a character that no header can.')

  return {
    place: base,
    async fetch(path: string, init: RequestInit): Promise<Response> {
      const response = await fetch(base + path, {
        ...init,
        headers: { ...init.headers, authorization: `Bearer ${token}` },
        // Following one would turn a POST into a GET, or drop the token.
        redirect: 'manual',
        signal: AbortSignal.timeout(TIMEOUT_MS),
      }).catch((error: Error) => {
        const message = `No answer from ${base}: ${reasonOf(error.cause ?? error)}. Is it running?`
        throw new SettleqError('REQUEST_FAILED', message, { cause: error })
      })
      const location = response.headers.get('location')
      if (!location) return response
      const elsewhere = describePlace(new URL(location, base).href)
      throw new SettleqError('REQUEST_FAILED', `${base} redirects to ${elsewhere}. Give the final URL.`)
    },
  }
}

/** A link copied from the dashboard will do. */
function baseOf(url: string): string {
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) {
    // Not quoted: it may hold a password.
    throw new SettleqError('INVALID_OPTION', '--url and SETTLEQ_URL take a URL that starts with https:// or http://.')
  }
  const { origin, pathname } = new URL(url)
  return origin + pathname.replace(/\/(internal\/dashboard)?$/, '')
}
