import { delaySeconds } from '../core/cloudflare-limits.ts'
import { backoff } from '../core/policy.ts'
import type { Message } from '../ports/index.ts'
import type { CloudflareBatch } from './platform.ts'

/** What Cloudflare is told of a message: that it is done with, or after how many milliseconds to bring it back. */
export type Mark = 'ack' | number

// At this cap a DLQ's 100 retries outlast its longest retention, 14 days.
const maxDelayMs = 6 * 3_600_000

/** For a message whose outcome could not be stored. */
export function afterOutage({ attempt }: Message): Mark {
  return backoff(attempt, { delayMs: 2_000, factor: 2, maxDelayMs }, Math.random())
}

/** For a batch that cannot run until somebody deploys a fix, so its few retries are spread widely. */
export function afterMisconfiguration({ attempt }: Message): Mark {
  return backoff(attempt, { delayMs: 5_000, factor: 8, maxDelayMs }, Math.random())
}

/** Marks every message, because Cloudflare acks what is left unmarked. */
export function applyMarks({ messages }: CloudflareBatch, marks: readonly Mark[]): void {
  messages.forEach((message, index) => {
    const mark = marks[index] ?? 0
    if (mark === 'ack') message.ack()
    else message.retry({ delaySeconds: delaySeconds(mark) })
  })
}
