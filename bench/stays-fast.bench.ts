import { setTimeout as sleep } from 'node:timers/promises'
import postgres from 'postgres'
import type { Run, Scenario } from './harness.ts'
import { now } from './queues/client.ts'
import { startRelay } from './queues/relay.ts'
import {
  type Bench,
  each,
  fill,
  fillAndDrain,
  openBench,
  settled,
  startConsumers,
  TWO_FASTEST,
} from './queues/workload.ts'

const STEADY_PER_SECOND = 2_000
const STEADY_BATCH = 10

/** The rate at which the first 100,000 are handled. */
async function rateWith(run: Run, ready: number, delayed: number): Promise<number> {
  const bench = await openBench(run, 'settleq')
  await fill(bench.client, bench.size(delayed), { delayMs: 3_600_000 })
  await fill(bench.client, bench.size(ready))
  const consumers = await startConsumers(bench)
  await consumers.handled(bench.size(100_000))
  const { handled, firstAt } = consumers.progress()
  return (handled / (now() - firstAt)) * 1000
}

async function drainAfterSteadyLoad(bench: Bench): Promise<number> {
  const { run, client, url } = bench
  const blocker = postgres(url, { max: 1 })
  run.after(() => blocker.end())
  await blocker`begin isolation level repeatable read`
  await blocker`select pg_current_xact_id()`

  const stops: (() => unknown)[] = []
  const consumers = await startConsumers({ ...bench, run: { ...run, after: (stop) => stops.push(stop) } })
  const count = STEADY_PER_SECOND * (run.quick ? 5 : 300)
  for (let sent = 0, start = now(); sent < count; sent += STEADY_BATCH) {
    const early = start + (sent / STEADY_PER_SECOND) * 1000 - now()
    if (early > 0) await sleep(early)
    await fill(client, STEADY_BATCH)
  }
  await consumers.handled(count)
  await settled(client)
  for (const stop of stops) await stop()
  return fillAndDrain(bench, 100_000)
}

async function peakMemory(run: Run, count: number, bytes: number): Promise<number> {
  const bench = await openBench(run, 'settleq')
  await fill(bench.client, bench.size(count), { bytes })
  const consumers = await startConsumers(bench)
  await consumers.handled(bench.size(count))
  return consumers.progress().peakMegabytes
}

async function idleQueries(bench: Bench): Promise<number> {
  const relay = await startRelay(bench, 0)
  await startConsumers({ ...bench, url: relay.url })
  await sleep(1_500)
  const [before, seconds] = [relay.writes, bench.run.quick ? 3 : 20]
  await sleep(seconds * 1000)
  return (relay.writes - before) / seconds
}

export default [
  {
    name: 'stays-deep-backlog',
    unit: 'messages/s',
    better: 'higher',
    target: '0.8× the shallow backlog',
    contenders: {
      'settleq, 2,000,000, half delayed': (run) => rateWith(run, 1_000_000, 1_000_000),
      'settleq, 100,000': (run) => rateWith(run, 100_000, 0),
    },
  },
  {
    name: 'stays-memory',
    unit: "the consumer's peak MB",
    better: 'lower',
    target: 'flat',
    contenders: {
      'settleq, 2,000,000 waiting': (run) => peakMemory(run, 2_000_000, 250),
      'settleq, 500,000 waiting': (run) => peakMemory(run, 500_000, 250),
      'settleq, 2,000 of 500 KB': (run) => peakMemory(run, 2_000, 500_000),
    },
  },
  {
    name: 'stays-idle',
    unit: 'queries/s',
    better: 'lower',
    target: 'at most 1',
    contenders: each(['settleq'], idleQueries),
  },
  {
    name: 'stays-blocked-vacuum',
    unit: 'messages/s drained after five minutes of 2,000/s',
    better: 'higher',
    target: '3×',
    contenders: each(TWO_FASTEST, drainAfterSteadyLoad),
  },
] satisfies Scenario[]
