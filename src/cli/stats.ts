import type { Stats } from '../http/api.ts'
import { withApi } from './api.ts'
import type { PlaceOptions } from './place.ts'
import { table } from './table.ts'
import { report } from './terminal.ts'

export async function stats(options: PlaceOptions & { json?: boolean }): Promise<void> {
  await report(options, await withApi(options, (api) => api.get<Stats>('stats')), describe)
}

function describe({ queues, ...total }: Stats): string {
  const rows = queues.map(({ name, depth, dead }) => ({ name, dead, ...depth }))
  return table([...rows, { name: '(all)', oldestAgeMs: undefined, ...total }], {
    QUEUE: ({ name }) => name,
    READY: ({ ready }) => ready,
    DELAYED: ({ delayed }) => delayed,
    'IN FLIGHT': ({ inFlight }) => inFlight,
    DEAD: ({ dead }) => dead,
    'OLDEST (S)': ({ oldestAgeMs }) => oldestAgeMs && Math.round(oldestAgeMs / 1_000),
  })
}
