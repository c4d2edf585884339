import type { VNode } from 'preact'
import type { DeadLetterReason, DeadLetterStatus } from '../../../../ports/dead-letter.ts'
import { ago, fullTime } from '../format.ts'

export const REASON_MEANINGS: Record<DeadLetterReason, string> = {
  permanent: 'The handler called the failure permanent, or the payload failed its schema.',
  undecodable: 'The body could not be decoded, so no handler ran.',
  exhausted: 'The handler failed on every attempt.',
  unroutable: 'No consumer takes this topic.',
  crashed: 'The process died each time it handled this message.',
  broker: 'The broker moved the message to the dead-letter queue, and gave no reason.',
}

export function Reason({ reason }: { reason: DeadLetterReason }): VNode {
  return (
    <span class="badge" title={REASON_MEANINGS[reason]}>
      {reason}
    </span>
  )
}

export function Status({ status }: { status: DeadLetterStatus }): VNode {
  return <span class={`badge ${status}`}>{status}</span>
}

export function Ago({ time }: { time: string }): VNode {
  return (
    <time dateTime={time} title={fullTime(time)}>
      {ago(time)}
    </time>
  )
}
