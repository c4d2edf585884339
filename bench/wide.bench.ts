import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import type { Figures, Run, Scenario } from './harness.ts'
import { now, openClient, type QueueName } from './queues/client.ts'
import { startRelay } from './queues/relay.ts'
import {
  type Bench,
  drain,
  each,
  fill,
  fillAndDrain,
  payload,
  perSecond,
  settled,
  startConsumers,
  TWO_FASTEST,
} from './queues/workload.ts'

function scenario(name: string, names: readonly QueueName[], measure: (bench: Bench) => Promise<Figures>): Scenario {
  return { name: `wide-${name}`, unit: 'messages/s', better: 'higher', contenders: each(names, measure) }
}

async function sendAndDrain(bench: Bench, count: number, bytes?: number): Promise<Figures> {
  const sent = await perSecond(count, () => fill(bench.client, count, { bytes }))
  return { sent, drained: await drain(bench, count) }
}

async function sentSingly(bench: Bench): Promise<number> {
  const count = bench.size(30_000)
  for (let n = 0; n < count; n++) await bench.client.send(payload(n))
  return drain(bench, count)
}

async function overNetwork(bench: Bench): Promise<Figures> {
  const { url } = await startRelay(bench, 1)
  const client = await openClient(bench.name, url)
  bench.run.after(() => client.close())
  return sendAndDrain({ ...bench, url, client }, bench.size(100_000))
}

/** The rate for messages without a key that were sent behind the hot key's. */
async function behindHotKey(bench: Bench): Promise<number> {
  const count = bench.size(100_000)
  await fill(bench.client, count, { keyOf: () => 'hot' })
  await fill(bench.client, count)
  const consumers = await startConsumers(bench)
  await consumers.handled(count)
  return (count / (now() - consumers.progress().firstAt)) * 1000
}

// Only one process can open it, so the consumer runs in this one.
async function embedded(run: Run): Promise<Figures> {
  const folder = mkdtempSync(join(tmpdir(), 'settleq-bench-'))
  run.after(() => rmSync(folder, { recursive: true, force: true }))
  const client = await openClient('settleq', `embedded:${folder}`)
  run.after(() => client.close())
  const count = run.quick ? 10_000 : 100_000
  const sent = await perSecond(count, () => fill(client, count))
  const drained = await perSecond(count, async () => {
    let handled = 0
    await new Promise((resolve) => client.consume(() => void (++handled === count && resolve(undefined))))
    await settled(client)
  })
  return { sent, drained }
}

export default [
  scenario('20-kb-bodies', TWO_FASTEST, (bench) => sendAndDrain(bench, bench.size(10_000), 20_000)),
  scenario('sent-singly', TWO_FASTEST, sentSingly),
  scenario('four-processes', TWO_FASTEST, (bench) => fillAndDrain(bench, 200_000, { processes: 4 })),
  scenario('a-tenth-failing', TWO_FASTEST, (bench) => fillAndDrain(bench, 50_000, { fail: 'a tenth' })),
  scenario('all-dead', TWO_FASTEST, (bench) => fillAndDrain(bench, 20_000, { fail: 'all', oneAttempt: true })),
  scenario('1000-keys', TWO_FASTEST, (bench) => fillAndDrain(bench, 10_000, { keyOf: ({ n }) => `key-${n % 1_000}` })),
  // With its batching on, graphile-worker takes one job of a named queue for each poll, which is no fair rival.
  scenario('one-key', ['settleq'], (bench) => fillAndDrain(bench, 2_000, { keyOf: () => 'key' })),
  scenario('behind-a-hot-key', ['settleq'], behindHotKey),
  scenario('2-ms-network', TWO_FASTEST, overNetwork),
  scenario('transactional', ['settleq'], (bench) => fillAndDrain(bench, 20_000, { style: 'transactional' })),
  scenario('schema', ['settleq'], (bench) => fillAndDrain(bench, 100_000, { style: 'schema' })),
  scenario('pull', ['settleq'], (bench) => fillAndDrain(bench, 100_000, { style: 'pull' })),
  scenario('pipe-to', ['settleq'], (bench) => fillAndDrain(bench, 100_000, { style: 'pipe' })),
  { name: 'wide-embedded', unit: 'messages/s', better: 'higher', contenders: { settleq: embedded } },
] satisfies Scenario[]
