import type { DeadLetterFilter, DeadLetterGroup } from '../../../api.ts'
import type { Client } from '../client.ts'

export const MOST_CAUSES = 100
/** The largest causes have a colour each, and the rest share one. */
export const COLOURED_CAUSES = 4
const FEWEST_BARS = 30

export interface Bar {
  readonly start: number
  readonly count: number
  /** The share of each coloured cause. */
  readonly parts: readonly number[]
}

export interface Overview {
  readonly total: number
  readonly causes: readonly DeadLetterGroup[]
  readonly barMs: number
  readonly bars: readonly Bar[]
}

export const sum = (counts: readonly number[]): number => counts.reduce((total, count) => total + count, 0)

export async function loadOverview(client: Client, filter: DeadLetterFilter, signal: AbortSignal): Promise<Overview> {
  const [{ groups }, { bucket_ms: barMs, buckets }] = await Promise.all([
    client.groups({ ...filter, limit: MOST_CAUSES }, signal),
    client.timeline(filter, signal),
  ])
  const bars = buckets.map(({ start, count }) => ({ start: Date.parse(start), count, parts: [count] }))
  const [first, last] = [bars[0], bars.at(-1)]
  const total = sum((groups.length < MOST_CAUSES ? groups : bars).map(({ count }) => count))
  if (!first || !last) return { total, causes: groups, barMs, bars }

  if (groups.length > 1) {
    // The same span gives the same buckets.
    const since = filter.since ?? new Date(first.start).toISOString()
    const until = filter.until ?? new Date(last.start + barMs - 1).toISOString()
    const series = await Promise.all(
      groups.slice(0, COLOURED_CAUSES).map(({ group }) => client.timeline({ ...filter, group, since, until }, signal)),
    )
    bars.forEach((bar, index) => {
      bar.parts = series.map((timeline) => (timeline.bucket_ms === barMs && timeline.buckets[index]?.count) || 0)
    })
  }

  // Show the calm before a burst, rather than two huge bars.
  const missing = filter.since ? 0 : Math.max(0, FEWEST_BARS - bars.length)
  const calm = Array.from({ length: missing }, (_, index) => ({
    start: first.start - (missing - index) * barMs,
    count: 0,
    parts: [],
  }))
  return { total, causes: groups, barMs, bars: [...calm, ...bars] }
}
