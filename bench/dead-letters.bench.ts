import { postgresDatabase } from '../src/postgres/index.ts'
import { seed, timeLists, timeRecording, timeReplay, timeSearch, timeSummaries } from './dead-letters.ts'
import type { Figures, Run, Scenario } from './harness.ts'

async function triage(run: Run): Promise<Figures> {
  const database = postgresDatabase(await run.database(), { queryTimeout: '10m' })
  run.after(() => database.close())
  await seed(database, 1, run.quick ? 20_000 : 1_000_000)
  // What autovacuum does to this table within a minute or so.
  await database.query('vacuum analyze settleq.dead_letters')
  return {
    ...(await timeLists(database)),
    ...(await timeSummaries(database)),
    ...(await timeSearch(database)),
    ...(await timeRecording(database, 10_000)),
    ...(await timeReplay(database, 'topic.3')),
  }
}

export default [
  {
    name: 'dead-letters',
    unit: 'ms',
    better: 'lower',
    target: 'among 1,000,000, a list page under 50 and groups under 500; a flat heap while replaying',
    contenders: { settleq: triage },
  },
] satisfies Scenario[]
