import { invalidOption } from '../core/options.ts'
import { type HttpOptions, SettleqError } from '../ports/index.ts'

export interface HttpSettings {
  readonly routes: NonNullable<HttpOptions['routes']>
  readonly token: string | undefined
  /** Empty, or a path with no slash at its end. */
  readonly basePath: string
}

/** The `http` option, with what it leaves out taken from `process.env` or a Worker's `env`. */
export function resolveHttp(http: HttpOptions | undefined, env: object): HttpSettings {
  const { TEST_ROUTES, ADMIN_ROUTES, ADMIN_TOKEN } = env as Record<string, unknown>
  const {
    routes = TEST_ROUTES === 'on' ? 'test' : ADMIN_ROUTES === 'on' ? 'admin' : 'off',
    token = ADMIN_TOKEN,
    basePath = '',
  } = http ?? {}
  if (!['test', 'admin', 'off'].includes(routes)) throw invalidOption('http.routes', "'test', 'admin' or 'off'", routes)
  if (token !== undefined && typeof token !== 'string') {
    throw new SettleqError('INVALID_OPTION', 'http.token and ADMIN_TOKEN must be strings. Put the value in quotes.')
  }
  if (typeof basePath !== 'string' || !/^(\/[\w.~-]+)*\/?$/.test(basePath)) {
    throw invalidOption('http.basePath', "a path such as '/queue'", basePath)
  }
  // A secret that was read from a file often ends in a line break, which no header can carry.
  return { routes, token: token?.trim() || undefined, basePath: basePath.replace(/\/$/, '') }
}
