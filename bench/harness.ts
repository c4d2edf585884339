import postgres from 'postgres'
import { createDatabase } from '../test/support/database.ts'
import { startPostgres } from '../test/support/postgres-server.ts'

export interface Run {
  /** Use small sizes: enough to see that it works, not to quote. */
  readonly quick: boolean
  /** The URL of a new database on a server with durable commits. It is dropped after this measurement. */
  database(): Promise<string>
  /** Runs after this measurement, last first. */
  after(cleanUp: () => unknown): void
}

/** One figure, or several by their labels. */
export type Figures = number | Record<string, number>

export interface Scenario {
  readonly name: string
  readonly unit: string
  readonly better: 'higher' | 'lower'
  readonly target?: string
  /** The first is ours. */
  readonly contenders: Record<string, (run: Run) => Promise<Figures>>
}

export interface Settings {
  readonly quick: boolean
  readonly rounds: number
  /** Only the contenders whose names start with this. */
  readonly only: string
}

let server: ReturnType<typeof startPostgres> | undefined

export async function stopServer(): Promise<void> {
  await (await server)?.destroy()
}

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b)
  return ((sorted[(sorted.length - 1) >> 1] as number) + (sorted[sorted.length >> 1] as number)) / 2
}

/** Lets the contenders take turns, so that a change in the machine's load falls on all alike. Gives lines to print. */
export async function runScenario(scenario: Scenario, { quick, rounds, only }: Settings): Promise<string[]> {
  const samples = new Map<string, Map<string, number[]>>()
  for (let round = 0; round < rounds; round++) {
    for (const [name, contender] of Object.entries(scenario.contenders)) {
      if (!name.startsWith(only)) continue
      const figures = await measure(contender, quick)
      for (const [label, value] of Object.entries(typeof figures === 'number' ? { '': figures } : figures)) {
        const byContender = samples.get(label) ?? new Map<string, number[]>()
        samples.set(label, byContender.set(name, [...(byContender.get(name) ?? []), value]))
      }
    }
  }
  const title = `${scenario.name} (${scenario.unit}${scenario.target ? `; target: ${scenario.target}` : ''})`
  return [title, ...[...samples].flatMap(([label, byContender]) => report(scenario, label, byContender))]
}

async function measure(contender: (run: Run) => Promise<Figures>, quick: boolean): Promise<Figures> {
  const cleanUps: (() => unknown)[] = []
  const after = (cleanUp: () => unknown): void => void cleanUps.push(cleanUp)
  async function database(): Promise<string> {
    server ??= startPostgres()
    const admin = postgres((await server).url, { max: 1 })
    const url = await createDatabase((await server).url)
    await admin`checkpoint`
    // Left in place, it would be vacuumed during someone else's turn.
    after(() => admin`drop database ${admin(new URL(url).pathname.slice(1))}`.finally(() => admin.end()))
    return url
  }
  try {
    return await contender({ quick, database, after })
  } finally {
    for (const cleanUp of cleanUps.reverse()) await cleanUp()
  }
}

function report({ better }: Scenario, label: string, byContender: Map<string, number[]>): string[] {
  const format = (value: number): string => value.toLocaleString('en', { maximumSignificantDigits: 3 })
  const ours = median([...byContender.values()][0] as number[])
  return [...byContender].map(([name, values], index) => {
    const ratio = better === 'higher' ? ours / median(values) : median(values) / ours
    const range = `(${format(Math.min(...values))} to ${format(Math.max(...values))})`
    const comparison = index === 0 ? '' : `ours is ${ratio.toFixed(2)}× as good`
    return `  ${`${name} ${label}`.padEnd(40)}${format(median(values)).padStart(11)}  ${range.padEnd(24)}${comparison}`
  })
}
