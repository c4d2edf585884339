// One consumer in a process of its own, which tells its parent how far it has got.
import { ConsumerError } from 'settleq'
import { now, openClient, type Payload, type QueueName, type Style } from './client.ts'

export interface ConsumerSettings {
  readonly style?: Style
  readonly fail?: 'a tenth' | 'all'
}

export interface Progress {
  handled: number
  firstAt: number
  peakMegabytes: number
  /** For each payload that says when it was sent. */
  latencies: number[]
}

const [name, url, json] = process.argv.slice(2) as [QueueName, string, string]
const { style, fail }: ConsumerSettings = JSON.parse(json)
const progress: Progress = { handled: 0, firstAt: Number.POSITIVE_INFINITY, peakMegabytes: 0, latencies: [] }
let reported = 0

function handle({ n, at }: Payload): void {
  if (at !== undefined) progress.latencies.push(now() - at)
  if (progress.handled++ === 0) progress.firstAt = now()
  if (fail === 'all') throw ConsumerError.permanent(`Order ${n} is refused`)
  if (fail === 'a tenth' && n % 10 === 0) throw new Error(`Order ${n} timed out`)
}

setInterval(() => {
  if (progress.handled === reported) return
  reported = progress.handled
  // Sampled, because the system's own peak for a child starts at its parent's.
  progress.peakMegabytes = Math.max(progress.peakMegabytes, process.memoryUsage.rss() / 1e6)
  const latencies = progress.latencies.splice(0)
  process.send?.({ ...progress, latencies })
}, 5)

const client = await openClient(name, url)
process.on('disconnect', () => process.exit())
process.once('message', async () => {
  await client.consume(handle, style)
  process.send?.('consuming')
})
process.send?.('open')
