// The headline figures: events of 250 bytes, a handler that does nothing, one consumer process.
import { setTimeout as sleep } from 'node:timers/promises'
import postgres from 'postgres'
import { median, type Scenario } from './harness.ts'
import { now } from './queues/client.ts'
import {
  type Bench,
  EVERY_QUEUE,
  each,
  fill,
  fillAndDrain,
  ON_POSTGRES,
  payload,
  perSecond,
  startConsumers,
} from './queues/workload.ts'

const rate = { unit: 'messages/s', better: 'higher' } as const

function sendSingly({ client }: Bench, count: number, callers: number): Promise<number> {
  let sent = 0
  const caller = async (): Promise<void> => {
    while (sent < count) await client.send(payload(sent++))
  }
  return perSecond(count, () => Promise.all(Array.from({ length: callers }, caller)))
}

async function idleLatency(bench: Bench): Promise<number> {
  const count = bench.size(1_000)
  const consumers = await startConsumers(bench)
  for (let n = 0; n < count; n++) {
    await sleep(3)
    await bench.client.send({ ...payload(n), at: now() })
    await consumers.handled(n + 1)
  }
  return median(consumers.progress().latencies)
}

async function walBytes(bench: Bench): Promise<number> {
  const sql = postgres(bench.url, { max: 1 })
  bench.run.after(() => sql.end())
  const position = async (): Promise<number> => Number((await sql`select pg_current_wal_lsn() - '0/0' as at`)[0]?.at)
  const before = await position()
  await fillAndDrain(bench, 100_000)
  return ((await position()) - before) / bench.size(100_000)
}

export default [
  {
    ...rate,
    name: 'drain',
    target: '3× the best',
    contenders: each(EVERY_QUEUE, (bench) => fillAndDrain(bench, 100_000)),
  },
  {
    ...rate,
    name: 'send-batch',
    target: '3× the best',
    contenders: each(EVERY_QUEUE, ({ client, size }) => perSecond(size(100_000), () => fill(client, size(100_000)))),
  },
  {
    ...rate,
    name: 'send-32-callers',
    target: '3× the best',
    // Enough for each to run for a second or more.
    contenders: each(EVERY_QUEUE, (bench) =>
      sendSingly(bench, bench.size(['settleq', 'bullmq'].includes(bench.name) ? 100_000 : 10_000), 32),
    ),
  },
  {
    ...rate,
    name: 'send-one-at-a-time',
    target: '2× the best on Postgres',
    contenders: each(EVERY_QUEUE, (bench) => sendSingly(bench, bench.size(10_000), 1)),
  },
  {
    name: 'latency',
    unit: 'ms from send to an idle handler in another process, p50',
    better: 'lower',
    target: 'no more than the best on Postgres',
    contenders: each(EVERY_QUEUE, idleLatency),
  },
  {
    name: 'wal',
    unit: 'bytes a message, sent and drained',
    better: 'lower',
    target: 'half',
    contenders: each(ON_POSTGRES, walBytes),
  },
] satisfies Scenario[]
