import type { VNode } from 'preact'
import type { DeadLetter, DeadLetterDetail } from '../../../api.ts'
import { fullTime, visible } from '../format.ts'
import { Ago, Reason, Status } from '../ui/labels.tsx'
import { Link } from '../ui/link.tsx'
import { UNFILTERED, type View } from '../view.ts'

export function Facts({ letter }: { letter: DeadLetter }): VNode {
  const { queue, topic, event_id, resolved_at, attributes } = letter
  const facts: [string, string | null | undefined, View?][] = [
    ['Failed', fullTime(letter.received_at)],
    [letter.status === 'replayed' ? 'Replayed' : 'Discarded', resolved_at && fullTime(resolved_at)],
    ['Queue', queue, { queue }],
    ['Topic', topic, { topic }],
    ['Event id', event_id, { event_id: event_id ?? undefined, status: 'all' }],
    ['Consumer', letter.consumer],
    ['Attempts', letter.attempts?.toString()],
    ['Key', letter.key],
    ['Message id', letter.message_id],
    ['Trace id', letter.trace_id],
    ['Attributes', attributes && JSON.stringify(attributes)],
  ]
  return (
    <section aria-label="Details">
      <header class="row">
        <h3>Details</h3>
      </header>
      <dl class="facts">
        {facts.map(
          ([label, value, view]) =>
            value && (
              <div key={label}>
                <dt>{label}</dt>
                <dd>
                  {view ? (
                    <Link class="link" to={{ ...UNFILTERED, ...view }}>
                      {visible(value)}
                    </Link>
                  ) : (
                    visible(value)
                  )}
                </dd>
              </div>
            ),
        )}
      </dl>
    </section>
  )
}

export function History({ letter }: { letter: DeadLetterDetail }): VNode {
  return (
    <section aria-label="History">
      <header class="row">
        <h3>History</h3>
      </header>
      {letter.history.length === 0 && <p class="muted">This body has not failed before.</p>}
      <ol class="history">
        {letter.history.map((earlier) => (
          <li key={earlier.id}>
            <Link class="error clamp" to={{ letter: earlier.id }}>
              {visible(earlier.error)}
            </Link>
            <p class="row muted">
              <Status status={earlier.status} />
              <Reason reason={earlier.reason} />
              <Ago time={earlier.received_at} />
            </p>
          </li>
        ))}
      </ol>
    </section>
  )
}
