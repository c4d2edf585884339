import type { LetterSelection, SystemScope } from '../../ports/index.ts'
import { parseRequest, timelineSchema } from './requests.ts'
import { selectionOf } from './selection.ts'
import type { Timeline } from './types.ts'

export const MINUTE_MS = 60_000
const MOST_BUCKETS = 120
const BUCKET_MINUTES = [1, 2, 5, 15, 30, 60, 180, 360, 720, 1_440, 10_080]

export async function readTimeline(store: SystemScope, query: unknown, now: number): Promise<Timeline> {
  const { split, ...filter } = parseRequest(timelineSchema, query)
  const selection = selectionOf(filter)
  const edge = async (order: 'oldest' | 'newest', among: LetterSelection): Promise<number | undefined> =>
    (await store.find(among, { order, limit: 1 }))[0]?.receivedAt
  const from = selection.since ?? (await edge('oldest', selection))
  if (from === undefined) return { bucket_ms: MINUTE_MS, buckets: [] }
  // The store's clock may be ahead of ours. Any letter shows that, and the newest of all takes no search.
  const latest = async (): Promise<number> => (await edge('newest', { statuses: selection.statuses })) ?? now
  const to = selection.until === undefined ? Math.max(now, await latest()) : selection.until - 1

  const bucketMs = bucketFor(to - from)
  const groups = split?.filter((group) => group === (filter.group ?? group)) ?? []
  const [totals, ...apart] = await Promise.all([
    store.timeline(selection, bucketMs),
    ...groups.map((fingerprint) => store.timeline({ ...selection, fingerprint }, bucketMs)),
  ])
  const buckets: Timeline['buckets'] = []
  for (let start = Math.floor(from / bucketMs) * bucketMs; start <= to; start += bucketMs) {
    buckets.push({
      start: new Date(start).toISOString(),
      count: totals.get(start) ?? 0,
      groups: split && Object.fromEntries(groups.map((group, index) => [group, apart[index]?.get(start) ?? 0])),
    })
  }
  return { bucket_ms: bucketMs, buckets }
}

function bucketFor(spanMs: number): number {
  // One bucket is spare, because the span need not begin where a bucket does.
  const shortest = spanMs / (MOST_BUCKETS - 1) / MINUTE_MS
  return (BUCKET_MINUTES.find((minutes) => minutes >= shortest) ?? Math.ceil(shortest / 1_440) * 1_440) * MINUTE_MS
}
