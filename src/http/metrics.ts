import { DEAD_LETTER_REASONS, type Observer } from '../ports/index.ts'
import type { QueueStats } from './api.ts'
import { family, type Labels, type Sample } from './prometheus.ts'

const BUCKETS_MS = [1, 5, 10, 25, 50, 100, 250, 500, 1_000, 2_500, 5_000, 10_000, 30_000, 60_000, 300_000, Infinity]

interface Histogram {
  readonly counts: number[]
  sumMs: number
}

class QueueMetrics {
  readonly outcomes = { handled: 0, retried: 0, postponed: 0, dead_lettered: 0 }
  readonly reasons: Record<string, number> = Object.fromEntries(DEAD_LETTER_REASONS.map((reason) => [reason, 0]))
  readonly durations = new Map<string, Histogram>()
  breakerOpen = false

  timeHandler(consumer: string, ms: number): void {
    let histogram = this.durations.get(consumer)
    if (!histogram) {
      histogram = { counts: BUCKETS_MS.map(() => 0), sumMs: 0 }
      this.durations.set(consumer, histogram)
    }
    let bucket = 0
    while (ms > (BUCKETS_MS[bucket] as number)) bucket++
    histogram.counts[bucket] = (histogram.counts[bucket] as number) + 1
    histogram.sumMs += ms
  }
}

/** Counts observations. Every label is a name from the application's options or ours; none comes from a message. */
export class Metrics {
  readonly #queues = new Map<string, QueueMetrics>()
  readonly #faults: Record<string, number> = {}

  readonly observe: Observer = (seen) => {
    if (seen.type === 'ran') {
      const queue = this.#queue(seen.queue)
      if (seen.ok) queue.outcomes.handled++
      queue.timeHandler(seen.consumer, seen.ms)
    } else if (seen.type === 'retry') this.#queue(seen.subject.queue).outcomes.retried++
    else if (seen.type === 'postponed') this.#queue(seen.subject.queue).outcomes.postponed++
    else if (seen.type === 'breaker') this.#queue(seen.queue).breakerOpen = seen.open
    else if (seen.type === 'fault') increment(this.#faults, seen.operation)
    else if (seen.type === 'dead-letter') {
      const queue = this.#queue(seen.letter.queue)
      queue.outcomes.dead_lettered++
      increment(queue.reasons, seen.letter.reason)
    }
  }

  /** The counts so far, and gauges for what `stats` knows, in Prometheus' text format. */
  render(stats: readonly QueueStats[]): string {
    // A counter that first appears at 1 shows no increase, so each queue's begin at 0.
    for (const { name } of stats) this.#queue(name)
    const counted = (read: (metrics: QueueMetrics, labels: Labels) => Sample[]): Sample[] =>
      [...this.#queues].flatMap(([queue, metrics]) => read(metrics, { queue }))
    const measured = (read: (queue: QueueStats, labels: Labels) => Sample[]): Sample[] =>
      stats.flatMap((queue) => read(queue, { queue: queue.name }))

    const outcomes = counted((metrics, labels) => spread(labels, 'outcome', metrics.outcomes))
    const reasons = counted((metrics, labels) => spread(labels, 'reason', metrics.reasons))
    const durations = counted((metrics, labels) =>
      [...metrics.durations].flatMap(([consumer, histogram]) => histogramSamples({ ...labels, consumer }, histogram)),
    )
    const breakers = counted(({ breakerOpen }, labels) => [{ labels, value: Number(breakerOpen) }])
    const depths = measured(({ depth }, labels) =>
      depth ? spread(labels, 'state', { ready: depth.ready, delayed: depth.delayed, in_flight: depth.inFlight }) : [],
    )
    const ages = measured(({ depth }, labels) =>
      depth?.oldestAgeMs === undefined ? [] : [{ labels, value: depth.oldestAgeMs / 1000 }],
    )
    const unresolved = measured(({ dead }, labels) => (dead === null ? [] : [{ labels, value: dead }]))
    return [
      family('messages_total', 'counter', 'Deliveries, by how they ended.', outcomes),
      family('dead_letters_total', 'counter', 'Dead letters made, by reason.', reasons),
      family('handler_duration_seconds', 'histogram', 'How long handlers ran.', durations),
      family('faults_total', 'counter', "Failures of settleq's own work.", spread({}, 'operation', this.#faults)),
      family('breaker_open', 'gauge', 'Whether the breaker has stopped the queue.', breakers),
      family('queue_depth', 'gauge', 'Messages in the queue.', depths),
      family('oldest_message_age_seconds', 'gauge', 'How long the oldest ready message has waited.', ages),
      family('unresolved_dead_letters', 'gauge', 'Dead letters that are neither replayed nor discarded.', unresolved),
    ].join('')
  }

  #queue(name: string): QueueMetrics {
    let metrics = this.#queues.get(name)
    if (!metrics) {
      metrics = new QueueMetrics()
      this.#queues.set(name, metrics)
    }
    return metrics
  }
}

function increment(counts: Record<string, number>, name: string): void {
  counts[name] = (counts[name] ?? 0) + 1
}

function spread(labels: Labels, label: string, values: Readonly<Record<string, number>>): Sample[] {
  return Object.entries(values).map(([name, value]) => ({ labels: { ...labels, [label]: name }, value }))
}

function histogramSamples(labels: Labels, { counts, sumMs }: Histogram): Sample[] {
  let total = 0
  const buckets = BUCKETS_MS.map((ms, index): Sample => {
    total += counts[index] as number
    return { suffix: '_bucket', labels: { ...labels, le: ms === Infinity ? '+Inf' : String(ms / 1000) }, value: total }
  })
  return [...buckets, { suffix: '_sum', labels, value: sumMs / 1000 }, { suffix: '_count', labels, value: total }]
}
