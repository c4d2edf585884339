import type { ApiError } from '../http/api.ts'
import { SettleqError } from '../ports/errors.ts'
import { errorNameOf } from './failure.ts'
import { type PlaceOptions, serviceUrl } from './place.ts'

type Query = object

/** A way to the HTTP app: over the network, or in this process. */
export interface Transport {
  /** For messages. */
  readonly place: string
  fetch(path: string, init: RequestInit): Promise<Response>
  close?(): Promise<void>
}

/** The app's own refusal, as opposed to a failure on the way there. */
export class ApiRefusal extends SettleqError {
  readonly status: number
  readonly failed: ApiError['error']['failed']

  constructor(status: number, { code, message, failed }: ApiError['error']) {
    super(errorNameOf(code), message)
    this.status = status
    this.failed = failed
  }
}

/** The one client of the routes under /internal. */
export class Api {
  readonly place: string
  readonly #transport: Transport

  constructor(transport: Transport) {
    this.place = transport.place
    this.#transport = transport
  }

  get<Result>(route: string, query: Query = {}): Promise<Result> {
    return this.#call(route, query, {})
  }

  post<Result>(route: string, json: string, query: Query = {}): Promise<Result> {
    return this.#call(route, query, { method: 'POST', body: json, headers: { 'content-type': 'application/json' } })
  }

  /** Rejects unless the token opens the test routes. It sends nothing: an empty list is a bad request. */
  async tryTestRoutes(): Promise<void> {
    await this.post('inject-event', '[]').catch((error: unknown) => {
      if (!(error instanceof ApiRefusal && error.status === 400)) throw error
    })
  }

  async #call<Result>(route: string, query: Query, init: RequestInit): Promise<Result> {
    const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value != null))
    const response = await this.#transport.fetch(`/internal/${route}?${search}`, init)
    const answer = (await response.json().catch(() => undefined)) as Partial<ApiError> | undefined
    if (response.ok && answer) return answer as Result
    if (typeof answer?.error?.message === 'string') {
      const message = answer.error.message + (response.status === 404 ? howToOpen(route, answer.error.message) : '')
      throw new ApiRefusal(response.status, { ...answer.error, message })
    }
    throw new SettleqError(
      response.status === 404 ? 'NOT_FOUND' : 'REQUEST_FAILED',
      `${this.place} answered ${response.status}, and not as settleq does. Check the URL and its base path.`,
    )
  }
}

function howToOpen(route: string, refusal: string): string {
  if (!refusal.includes('no such route')) return ''
  return ` Check the base path, and that the service has ${route === 'inject-event' ? 'TEST' : 'ADMIN'}_ROUTES=on.`
}

/** Runs the work against the service or the database that the options name, then closes what it opened. */
export async function withApi<Result>(options: PlaceOptions, work: (api: Api) => Promise<Result>): Promise<Result> {
  const url = serviceUrl(options)
  const transport = url
    ? (await import('./remote.ts')).remoteTransport(url, options.token)
    : await (await import('./direct.ts')).directTransport(options)
  try {
    return await work(new Api(transport))
  } finally {
    await transport.close?.()
  }
}
