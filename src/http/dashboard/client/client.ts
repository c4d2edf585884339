import type {
  ActionRequest,
  ActionResult,
  ApiError,
  DeadLetterDetail,
  DeadLetterFilter,
  DeadLetterList,
  GroupList,
  Info,
  LetterSummary,
  ListQuery,
  Stats,
  Timeline,
  TimelineQuery,
} from '../../api.ts'

export type Action = 'replay' | 'discard'

const PATIENCE_MS = 60_000

/** The API beside this page, whatever path both are served under. Every failure has a message fit to show. */
export class Client {
  readonly #token: string
  readonly #onRefused: () => void

  constructor(token: string, onRefused: () => void) {
    this.#token = token
    this.#onRefused = onRefused
  }

  info(signal?: AbortSignal): Promise<Info> {
    return this.#call('info', {}, { signal })
  }

  stats(signal: AbortSignal): Promise<Stats> {
    return this.#call('stats', {}, { signal })
  }

  /** A full page, unless it is the last. One reply to a search may hold few letters, or none. */
  async list(query: ListQuery & { limit: number }, signal: AbortSignal): Promise<DeadLetterList<LetterSummary>> {
    const letters: LetterSummary[] = []
    let cursor: string | null = query.cursor ?? null
    do {
      const rest = { ...query, cursor, limit: query.limit - letters.length, brief: true }
      const reply: DeadLetterList<LetterSummary> = await this.#call('dead-letters', rest, { signal })
      letters.push(...reply.dead_letters)
      cursor = reply.next_cursor
    } while (cursor && letters.length < query.limit)
    return { dead_letters: letters, next_cursor: cursor }
  }

  groups(filter: DeadLetterFilter, signal: AbortSignal): Promise<GroupList> {
    return this.#call('dead-letters/groups', filter, { signal })
  }

  timeline(query: TimelineQuery, signal: AbortSignal): Promise<Timeline> {
    return this.#call('dead-letters/timeline', query, { signal })
  }

  async letter(id: string, signal: AbortSignal): Promise<DeadLetterDetail> {
    // The id comes from a link, and `groups` or `..` would name another route.
    if (!/^\d+$/.test(id)) throw new Error('This link does not name a dead letter.')
    return this.#call(`dead-letters/${id}`, {}, { signal })
  }

  act(action: Action, request: ActionRequest, signal?: AbortSignal): Promise<ActionResult> {
    return this.#call(`dead-letters/${action}`, {}, { method: 'POST', body: JSON.stringify(request), signal })
  }

  async #call<Reply>(path: string, query: object, init: RequestInit): Promise<Reply> {
    // Not `location.href`: it may hold the user name of a proxy's login, which `fetch` refuses.
    const url = new URL(path, location.origin + location.pathname.replace(/\/+$/, ''))
    url.search = toSearch(query)
    const response = await fetch(url, {
      ...init,
      headers: { authorization: `Bearer ${this.#token}`, 'content-type': 'application/json' },
      signal: AbortSignal.any([AbortSignal.timeout(PATIENCE_MS), ...(init.signal ? [init.signal] : [])]),
    }).catch((cause: unknown) => {
      throw new Error('The service does not answer. Check that it is running, and your connection.', { cause })
    })
    if (response.status === 401) this.#onRefused()
    const reply: unknown = await response.json().catch(() => undefined)
    if (response.ok && reply !== undefined) return reply as Reply
    throw new Error(
      (reply as Partial<ApiError> | undefined)?.error?.message ??
        `The reply (HTTP ${response.status}) is not from settleq. Check the service, and any proxy before it.`,
    )
  }
}

export function toSearch(query: object): string {
  const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value)).toString()
  return search && `?${search}`
}
