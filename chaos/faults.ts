import { setTimeout as sleep } from 'node:timers/promises'
import type { Fleet } from './fleet.ts'
import type { Ledger } from './ledger.ts'
import { LEASE_MS } from './plan.ts'
import type { Random } from './random.ts'

export interface World {
  readonly fleet: Fleet
  readonly ledger: Ledger
  readonly random: Random
  readonly server: { stop(mode: string): Promise<unknown>; start(): Promise<unknown> }
  readonly proxy: { cut(): void }
}

export const FAULTS = {
  SIGKILL: async ({ fleet, random }: World): Promise<void> => fleet.end(await fleet.pick(random), 'SIGKILL'),
  SIGTERM: async ({ fleet, random }: World): Promise<void> => fleet.end(await fleet.pick(random), 'SIGTERM'),
  async 'SIGSTOP past the lease'({ fleet, ledger, random }: World): Promise<void> {
    const { process: victim } = await fleet.pick(random)
    victim.kill('SIGSTOP')
    await sleep(1.5 * LEASE_MS + random(LEASE_MS))
    ledger.write('thaw', '', victim.pid)
    victim.kill('SIGCONT')
  },
  async 'Postgres immediate stop'({ server, random }: World): Promise<void> {
    await server.stop('immediate')
    await sleep(random(1.5 * LEASE_MS))
    await server.start()
  },
  async 'cut connections'({ proxy, random }: World): Promise<void> {
    for (let cuts = 1 + random(3); cuts > 0; cuts--) {
      proxy.cut()
      await sleep(random(200))
    }
  },
}

export type FaultName = keyof typeof FAULTS

/** Each kind once in every five, in a random order. */
export function faultSchedule(count: number, random: Random): FaultName[] {
  const left: FaultName[] = []
  return Array.from({ length: count }, () => {
    if (left.length === 0) left.push(...(Object.keys(FAULTS) as FaultName[]))
    return left.splice(random(left.length), 1)[0] as FaultName
  })
}
