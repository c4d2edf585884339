import { day, minute } from '../format.ts'

const MOST_TICKS = 7
const DAY_MS = 86_400_000
const TICK_MINUTES = [1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720, 1_440]

/** A round top for the scale, whose half is a whole number. */
export function roundUp(highest: number): number {
  const half = Math.max(highest / 2, 1)
  const magnitude = 10 ** Math.floor(Math.log10(half))
  return 2 * Math.ceil(half / magnitude) * magnitude
}

/** Round local times between the two, each with its place from 0 to 1. */
export function ticksBetween(from: number, to: number): { label: string; place: number }[] {
  const shortest = (to - from) / MOST_TICKS
  const step =
    TICK_MINUTES.map((minutes) => minutes * 60_000).find((ms) => ms >= shortest) ??
    Math.ceil(shortest / DAY_MS) * DAY_MS
  const zone = -new Date(to).getTimezoneOffset() * 60_000
  const ticks = []
  for (let local = Math.ceil((from + zone) / step) * step; local - zone <= to; local += step) {
    const time = local - zone
    // Noon names the right day even across a change of summer time.
    const label = local % DAY_MS === 0 ? day(time + DAY_MS / 2) : minute(time)
    ticks.push({ label, place: (time - from) / (to - from) })
  }
  return ticks
}
