/** The largest causes have a colour each, and the rest share one. */
export const COLOURED_CAUSES = 4

const worn = new Map<string, number>()

/** A colour for each of up to four groups. A group keeps its own while it drains, and under another filter. */
export function assignColours(groups: readonly string[]): number[] {
  const free = new Set(Array(COLOURED_CAUSES).keys())
  const kept = groups.map((group) => (free.delete(worn.get(group) ?? -1) ? worn.get(group) : undefined))
  const spare = [...free]
  return groups.map((group, rank) => {
    const colour = kept[rank] ?? (spare.shift() as number)
    worn.set(group, colour)
    return colour
  })
}

export function colourClass(colours: readonly number[], rank: number): string {
  return `series-${colours[rank] ?? 'other'}`
}
