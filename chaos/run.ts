import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import postgres from 'postgres'
import { createService, type Service } from 'settleq/native'
import { startPostgres } from '../test/support/postgres-server.ts'
import { startProxy } from '../test/support/tcp-proxy.ts'
import { audit, type Evidence } from './audit.ts'
import { FAULTS, faultSchedule, type World } from './faults.ts'
import { Fleet } from './fleet.ts'
import { Ledger } from './ledger.ts'
import { ACCOUNTS } from './plan.ts'
import { seeded } from './random.ts'
import { Workload } from './workload.ts'

const LONGEST_STALL_MS = 60_000

export interface Size {
  /** Fixes the messages and the faults. How they interleave is up to the machine. */
  readonly seed: number
  readonly messages: number
  readonly faults: number
}

export interface Report {
  readonly violations: string[]
  readonly accepted: number
  readonly handled: number
  /** Successful runs beyond each event's first, as delivery is at least once. */
  readonly repeats: number
  readonly transfers: number
  readonly keyed: number
  readonly deadLetters: Record<string, number>
  readonly faults: Record<string, number>
  readonly processes: number
  readonly seconds: number
}

/** Runs the workload through the faults on a Postgres server of its own, and audits what came of it. */
export async function runChaos(size: Size, log: (line: string) => void = () => {}): Promise<Report> {
  const cleanups: (() => unknown)[] = []
  const own = <Thing>(thing: Thing, close: (thing: Thing) => unknown): Thing => {
    cleanups.unshift(() => close(thing))
    return thing
  }
  try {
    const folder = own(mkdtempSync(join(tmpdir(), 'settleq-chaos-')), (path) => rmSync(path, { recursive: true }))
    const ledger = own(new Ledger(join(folder, 'ledger')), (it) => it.close())
    const server = own(await startPostgres(), (it) => it.destroy())
    const proxy = own(await startProxy(server.url), (it) => it.close())
    const sql = own(postgres(server.url, { max: 1, onnotice() {} }), (it) => it.end())
    await sql`create table accounts (id integer primary key, balance bigint not null default 0)`
    await sql`insert into accounts select generate_series(0, ${ACCOUNTS - 1}::integer)`
    const queues = ['jobs', 'ordered', 'transfers'].map((name) => ({ name }))
    const producer = own(createService({ database: proxy.url, queues }), (it) => it.stop())
    const fleet = own(new Fleet([proxy.url, ledger.path]), (it) => it.stop())
    const { signal } = own(new AbortController(), (it) => it.abort())
    const workload = new Workload(producer, seeded(size.seed, 'messages'), signal)
    const world: World = { fleet, ledger, server, proxy, random: seeded(size.seed, 'faults') }

    const since = performance.now()
    const schedule = faultSchedule(size.faults, world.random)
    for (const [index, name] of schedule.entries()) {
      // Each fault strikes while a share of the messages is being sent and handled.
      const strike = async (): Promise<void> => {
        await untilBusy(ledger)
        await sleep(world.random(150))
        log(`${index + 1}/${size.faults} ${name}, ${workload.accepted} accepted`)
        await FAULTS[name](world)
      }
      await Promise.all([strike(), workload.sendUpTo(Math.ceil((size.messages * (index + 1)) / size.faults))])
    }
    const stuck = await untilEmpty(producer, ledger)
    const seconds = Math.round((performance.now() - since) / 1000)

    const accounts = await sql`select balance from accounts order by id`
    const evidence: Evidence = {
      sent: workload.sent,
      ledger: ledger.read(),
      letters: await sql`select coalesce(event_id, body) as id, reason, error from settleq.dead_letters`,
      balances: accounts.map(({ balance }) => Number(balance)),
    }
    const done = evidence.ledger.filter(({ step }) => step === 'done')
    const handled = new Set(done.map(({ id }) => id)).size
    return {
      violations: [...stuck, ...fleet.violations, ...audit(evidence)],
      accepted: workload.accepted,
      handled,
      repeats: done.length - handled,
      transfers: workload.sent.filter(({ transfer }) => transfer).length,
      keyed: workload.sent.filter(({ key, accepted }) => key && accepted).length,
      deadLetters: tally(evidence.letters.map(({ reason }) => reason)),
      faults: tally(schedule),
      processes: fleet.started,
      seconds,
    }
  } finally {
    for (const cleanup of cleanups) await cleanup()
  }
}

async function untilBusy(ledger: Ledger): Promise<void> {
  const [before, deadline] = [ledger.bytes, performance.now() + LONGEST_STALL_MS]
  while (ledger.bytes === before) {
    if (performance.now() > deadline) throw new Error(`No handler has run for ${LONGEST_STALL_MS} ms.`)
    await sleep(5)
  }
}

/** Resolves with a violation if work stops before the queues are empty. */
async function untilEmpty(producer: Service, ledger: Ledger): Promise<string[]> {
  let progress = { bytes: 0, at: 0 }
  for (;;) {
    const { queues } = await producer.stats()
    if (queues.every(({ depth }) => depth && depth.ready + depth.delayed + depth.inFlight === 0)) return []
    if (ledger.bytes !== progress.bytes) progress = { bytes: ledger.bytes, at: performance.now() }
    if (performance.now() - progress.at > LONGEST_STALL_MS) return [`The queues are stuck: ${JSON.stringify(queues)}`]
    await sleep(250)
  }
}

function tally(names: readonly string[]): Record<string, number> {
  const counts: Record<string, number> = {}
  for (const name of names) counts[name] = (counts[name] ?? 0) + 1
  return counts
}
