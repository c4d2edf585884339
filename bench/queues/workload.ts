import { type ChildProcess, fork } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import postgres from 'postgres'
import type { Figures, Run } from '../harness.ts'
import { startRedis } from './bullmq.ts'
import { type BatchOptions, type Client, now, openClient, type Payload, type QueueName } from './client.ts'
import type { ConsumerSettings, Progress } from './consumer-process.ts'

export const EVERY_QUEUE: readonly QueueName[] = ['settleq', 'graphile-worker', 'pg-boss', 'bullmq']
export const ON_POSTGRES: readonly QueueName[] = EVERY_QUEUE.slice(0, 3)
export const TWO_FASTEST: readonly QueueName[] = EVERY_QUEUE.slice(0, 2)

// Random, so that compression flatters nobody.
const TEXT = randomBytes(3_000_000).toString('base64url')
// What an event's id, topic, time and field names take.
const ENVELOPE_BYTES = 135

/** With its envelope it comes to about `bytes`. */
export function payload(n: number, bytes: number = 250): Payload {
  const length = bytes - ENVELOPE_BYTES
  const start = (n * length) % (TEXT.length - length)
  return { n, text: TEXT.slice(start, start + length) }
}

export interface Bench {
  readonly run: Run
  readonly name: QueueName
  readonly url: string
  readonly client: Client
  /** The count, or a tenth of it in a quick run. */
  size(count: number): number
}

export async function openBench(run: Run, name: QueueName): Promise<Bench> {
  const url = await (name === 'bullmq' ? startRedis(run) : run.database())
  const client = await openClient(name, url)
  run.after(() => client.close())
  return { run, name, url, client, size: (count) => (run.quick ? count / 10 : count) }
}

export function each(
  names: readonly QueueName[],
  measure: (bench: Bench) => Promise<Figures>,
): Record<string, (run: Run) => Promise<Figures>> {
  return Object.fromEntries(names.map((name) => [name, async (run: Run) => measure(await openBench(run, name))]))
}

export async function perSecond(count: number, work: () => Promise<unknown>): Promise<number> {
  const start = now()
  await work()
  return (count / (now() - start)) * 1000
}

export interface FillOptions extends BatchOptions {
  readonly bytes?: number
  readonly batch?: number
}

export async function fill(client: Client, count: number, options: FillOptions = {}): Promise<void> {
  const { bytes, batch = 100 } = options
  for (let sent = 0; sent < count; sent += batch) {
    const payloads = Array.from({ length: Math.min(batch, count - sent) }, (_, index) => payload(sent + index, bytes))
    await client.sendBatch(payloads, options)
  }
}

export interface Consumers {
  progress(): Progress
  handled(count: number): Promise<void>
}

export async function startConsumers(
  { run, name, url }: Bench,
  { processes = 1, ...settings }: ConsumerSettings & { processes?: number } = {},
): Promise<Consumers> {
  const reports = new Map<ChildProcess, Progress>()
  const latencies: number[] = []
  const children = Array.from({ length: processes }, () => {
    // A failing handler is logged, as it is by default, but not to the table of results.
    const stdio = ['ignore', 'ignore', settings.fail ? 'ignore' : 'inherit', 'ipc'] as const
    const script = new URL('consumer-process.ts', import.meta.url)
    const child = fork(script, [name, url, JSON.stringify(settings)], { stdio: [...stdio] })
    const exited = once(child, 'exit')
    run.after(() => child.kill('SIGKILL') && exited)
    return child.on('message', (report: Progress | string) => {
      if (typeof report === 'string') return
      reports.set(child, report)
      latencies.push(...report.latencies)
    })
  })
  await Promise.all(children.map((child) => once(child, 'message')))
  await Promise.all(children.map((child) => child.send('start') && once(child, 'message')))

  const all = (field: Exclude<keyof Progress, 'latencies'>): number[] => [...reports.values()].map((r) => r[field])
  const progress = (): Progress => ({
    handled: all('handled').reduce((sum, count) => sum + count, 0),
    firstAt: Math.min(...all('firstAt')),
    peakMegabytes: Math.max(...all('peakMegabytes')),
    latencies,
  })
  return {
    progress,
    async handled(count) {
      while (progress().handled < count) {
        if (children.some(({ connected }) => !connected)) throw new Error(`A consumer of ${name} ended early.`)
        await sleep(2)
      }
    },
  }
}

/** When the first look that found everything settled began. The look itself can be slow, and is no part of the work. */
export async function settled(client: Client): Promise<number> {
  for (;;) {
    const lookedAt = now()
    if (await client.isSettled()) return lookedAt
    await sleep(2)
  }
}

// Autovacuum would in time. Without statistics the peers' plans are far from their best.
async function analyze(url: string): Promise<void> {
  const sql = postgres(url, { max: 1 })
  await sql`analyze`.finally(() => sql.end())
}

/** Messages a second, from the first handler's start until the last outcome is committed. */
export async function drain(
  bench: Bench,
  count: number,
  settings?: Parameters<typeof startConsumers>[1],
): Promise<number> {
  if (bench.name !== 'bullmq') await analyze(bench.url)
  const consumers = await startConsumers(bench, settings)
  await consumers.handled(count)
  return (count / ((await settled(bench.client)) - consumers.progress().firstAt)) * 1000
}

export async function fillAndDrain(
  bench: Bench,
  fullCount: number,
  options: FillOptions & Parameters<typeof startConsumers>[1] = {},
): Promise<number> {
  const count = bench.size(fullCount)
  await fill(bench.client, count, options)
  return drain(bench, count, options)
}
