export interface BatchLimits<Item> {
  readonly maxCount: number
  readonly maxBytes: number
  sizeOf(item: Item): number
}

/** Splits in order into the fewest runs within both limits. An item that is too large by itself gets its own run. */
export function splitBatches<Item>(
  items: readonly Item[],
  { maxCount, maxBytes, sizeOf }: BatchLimits<Item>,
): Item[][] {
  const batches: Item[][] = []
  let batch: Item[] = []
  let bytes = 0
  for (const item of items) {
    const size = sizeOf(item)
    if (batches.length === 0 || batch.length >= maxCount || bytes + size > maxBytes) {
      batch = []
      bytes = 0
      batches.push(batch)
    }
    batch.push(item)
    bytes += size
  }
  return batches
}
