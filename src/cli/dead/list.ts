import type { DeadLetterList, GroupList, ListQuery } from '../../http/api.ts'
import { type Api, withApi } from '../api.ts'
import { table } from '../table.ts'
import { report, say } from '../terminal.ts'
import { type FilterOptions, filterOf } from './filter.ts'

const LARGEST_PAGE = 1_000
const NONE = 'No dead letters match.'

export async function* pages(
  api: Api,
  filter: ListQuery,
  { limit = Number.POSITIVE_INFINITY, cursor }: { limit?: number; cursor?: string | null } = {},
): AsyncGenerator<DeadLetterList> {
  while (cursor !== null && limit > 0) {
    const query = { ...filter, cursor, limit: Math.min(limit, LARGEST_PAGE) }
    const page: DeadLetterList = await api.get('dead-letters', query)
    yield page
    limit -= page.dead_letters.length
    cursor = page.next_cursor
  }
}

export async function list(options: FilterOptions & { limit: number; cursor?: string }): Promise<void> {
  const found: DeadLetterList = { dead_letters: [], next_cursor: null }
  const query = { ...filterOf(options), brief: !options.json }
  await withApi(options, async (api) => {
    for await (const { dead_letters, next_cursor } of pages(api, query, options)) {
      found.dead_letters.push(...dead_letters)
      found.next_cursor = next_cursor
    }
  })
  await report(options, found, ({ dead_letters: letters }) =>
    letters.length === 0
      ? NONE
      : table(letters, {
          ID: ({ id }) => id,
          RECEIVED: ({ received_at }) => toSecond(received_at),
          ...(options.status && { STATUS: ({ status }) => status }),
          QUEUE: ({ queue }) => queue,
          TOPIC: ({ topic }) => topic,
          REASON: ({ reason }) => reason,
          ATTEMPTS: ({ attempts }) => attempts,
          ERROR: ({ error }) => error,
        }),
  )
  if (found.next_cursor && !options.json) await say(`There are more: add --cursor ${found.next_cursor}`)
}

export async function groups(options: FilterOptions & { limit: number }): Promise<void> {
  const query = { ...filterOf(options), limit: options.limit }
  const found = await withApi(options, (api) => api.get<GroupList>('dead-letters/groups', query))
  await report(options, found, ({ groups }) =>
    groups.length === 0
      ? NONE
      : table(groups, {
          GROUP: ({ group }) => group,
          COUNT: ({ count }) => count,
          'LAST SEEN': ({ last_seen }) => toSecond(last_seen),
          'LATEST ID': ({ latest_id }) => latest_id,
          REASON: ({ reason }) => reason,
          ERROR: ({ error }) => error,
        }),
  )
  if (found.groups.length === options.limit && !options.json) await say('There may be more: raise --limit.')
}

function toSecond(time: string): string {
  return time.replace(/\.\d+Z$/, 'Z')
}
