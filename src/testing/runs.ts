import type { Pipeline } from '../core/pipeline.ts'
import type { Processor } from '../core/processor.ts'
import type { Settlement } from '../ports/index.ts'

/** One delivery of a message, and what became of it. */
export interface Run {
  readonly queue: string
  /** Absent if the body did not decode. */
  readonly event_id: string | undefined
  readonly topic: string | undefined
  readonly attempt: number
  /** Virtual milliseconds from the creation of the test queue to the start of the run. */
  readonly at: number
  /** `release` is a snooze, or a failure that the breaker took for an outage. */
  readonly outcome: Settlement['kind']
  readonly error: unknown
}

export function recordingRuns(pipeline: Pipeline, runs: Run[]): Processor {
  return {
    queue: pipeline.queue,
    keyOf: (delivery, brokerHasKeys) => pipeline.keyOf(delivery, brokerHasKeys),
    process: (delivery, done) => pipeline.process(delivery, done),
    conclude(delivery, outcome): Settlement {
      const settlement = pipeline.conclude(delivery, outcome)
      const { queue, eventId, topic, attempt } = delivery.subject(pipeline.queue)
      const error = 'error' in outcome ? outcome.error : undefined
      runs.push({ queue, event_id: eventId, topic, attempt, at: delivery.startedAt, outcome: settlement.kind, error })
      return settlement
    },
  }
}
