import { setTimeout as sleep } from 'node:timers/promises'
import type { Stats } from '../http/api.ts'
import { withApi } from './api.ts'
import type { PlaceOptions } from './place.ts'
import { table } from './table.ts'
import { interruptible, print, report } from './terminal.ts'

const WATCH_EVERY_MS = 2_000

export function stats(options: PlaceOptions & { json?: boolean; watch?: boolean }): Promise<void> {
  return withApi(options, async (api) => {
    if (!options.watch) return report(options, await api.get<Stats>('stats'), describe)
    await interruptible(async (signal) => {
      while (!signal.aborted) {
        await print(describe(await api.get<Stats>('stats')), '\n\n')
        await sleep(WATCH_EVERY_MS, undefined, { signal }).catch(() => {})
      }
    })
  })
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
