import type { DeadLetterFilter, DeadLetterGroup } from '../../../api.ts'
import type { Client } from '../client.ts'
import { assignColours, COLOURED_CAUSES } from './colours.ts'

const FEWEST_BARS = 30

export interface Bar {
  readonly start: number
  readonly count: number
  /** The share of each coloured cause. */
  readonly parts: readonly number[]
}

export interface Overview {
  readonly total: number
  /** The largest first. There may be more. */
  readonly causes: readonly DeadLetterGroup[]
  readonly colours: readonly number[]
  readonly barMs: number
  readonly bars: readonly Bar[]
}

export const sum = (counts: readonly number[]): number => counts.reduce((total, count) => total + count, 0)

export async function loadOverview(client: Client, filter: DeadLetterFilter, signal: AbortSignal): Promise<Overview> {
  const { groups: causes, total } = await client.groups(filter, signal)
  const coloured = causes.slice(0, COLOURED_CAUSES).map(({ group }) => group)
  const split = coloured.length > 1 ? coloured.join() : undefined
  const { bucket_ms: barMs, buckets } = await client.timeline({ ...filter, split }, signal)
  const bars: Bar[] = buckets.map(({ start, count, groups }) => ({
    start: Date.parse(start),
    count,
    parts: groups ? coloured.map((group) => groups[group] ?? 0) : [count],
  }))

  // Show the calm before a burst, rather than two huge bars.
  while (!filter.since && bars[0] && bars.length < FEWEST_BARS) {
    bars.unshift({ start: bars[0].start - barMs, count: 0, parts: [] })
  }
  return { total, causes, colours: assignColours(coloured), barMs, bars }
}
