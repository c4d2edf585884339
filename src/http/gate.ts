import type { MiddlewareHandler } from 'hono'
import { timingSafeEqual } from 'hono/utils/buffer'
import { SettleqError } from '../ports/index.ts'
import { errorResponse } from './errors.ts'
import type { AppEnv } from './options.ts'

/**
 * A 401 response unless the request carries `Authorization: Bearer <token>`. With no token, nobody gets in.
 *
 * @example
 * const refusal = await requireToken(request, env.ADMIN_TOKEN)
 * if (refusal) return refusal
 */
export async function requireToken(request: Request, token: string | undefined): Promise<Response | undefined> {
  // Hono's bearerAuth answers 400, and to the right token too, once it has a character such as `!`.
  const [, given] = /^Bearer +(\S.*)$/i.exec(request.headers.get('authorization') ?? '') ?? []
  if (token && given && (await timingSafeEqual(token.trim(), given))) return undefined
  const message = 'The token is missing or wrong. Send "Authorization: Bearer <token>", with the value of ADMIN_TOKEN.'
  const response = errorResponse(new SettleqError('UNAUTHORIZED', message))
  response.headers.set('www-authenticate', 'Bearer')
  return response
}

/** A route that is closed looks like one that does not exist. */
export function openFor(...modes: readonly ('test' | 'admin')[]): MiddlewareHandler<AppEnv> {
  return async (c, next) => (modes.some((mode) => mode === c.env.http.routes) ? next() : c.notFound())
}

export const withToken: MiddlewareHandler<AppEnv> = async (c, next) =>
  (await requireToken(c.req.raw, c.env.http.token)) ?? next()
