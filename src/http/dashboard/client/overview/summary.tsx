import type { VNode } from 'preact'
import type { DeadLetterFilter, QueueStats } from '../../../api.ts'
import { ago, number, plural, span, visible } from '../format.ts'
import { Link } from '../ui/link.tsx'
import { Skeleton } from '../ui/states.tsx'
import { Chart } from './chart.tsx'
import { type Overview, sum } from './load.ts'

export function Failures({ overview, filter }: { overview: Overview; filter: DeadLetterFilter }): VNode {
  const { total, causes, bars, barMs } = overview
  const status = filter.status === 'all' ? '' : (filter.status ?? 'dead')
  return (
    <section class="card failures" aria-label="Failures">
      <header>
        <p class="total grow">
          <strong>{number(total)}</strong> {status} {total === 1 ? 'letter' : 'letters'} from{' '}
          {sum(causes.map(({ count }) => count)) < total && 'over '}
          {plural(causes.length, 'cause')}
        </p>
        <span class="muted wide">Failures per {span(barMs)}</span>
      </header>
      {bars.length > 0 && <Chart overview={overview} />}
    </section>
  )
}

export function Queues({ queues, failing }: { queues?: readonly QueueStats[]; failing: boolean }): VNode {
  return (
    <section class="card queues" aria-label="Queues">
      <header>
        <h2>Queues</h2>
        {failing && <span class="caution">{queues ? 'Not up to date' : 'Unknown'}</span>}
      </header>
      {!queues && !failing && <Skeleton rows={3} />}
      {queues?.length === 0 && <p class="note muted">This service consumes no queue.</p>}
      <ul>
        {queues?.map(({ name, kind, depth, dead }) => (
          <li key={name}>
            <p class="row">
              <Link class="name clip" to={{ queue: name }} title="Show only this queue">
                {visible(name)}
              </Link>
              <span class="badge">{kind}</span>
              {!!depth?.oldestAgeMs && depth.oldestAgeMs >= 60_000 && (
                <span class="muted">oldest {ago(new Date(Date.now() - depth.oldestAgeMs).toISOString())}</span>
              )}
            </p>
            <dl>
              <Figure label="Ready" value={depth?.ready} />
              <Figure label="Delayed" value={depth?.delayed} />
              <Figure label="In flight" value={depth?.inFlight} />
              <Figure label="Dead" value={dead} />
            </dl>
            {!depth && <p class="muted">This queue does not report its depth.</p>}
          </li>
        ))}
      </ul>
    </section>
  )
}

function Figure({ label, value }: { label: string; value?: number | null }): VNode {
  return (
    <div>
      <dt class="muted">{label}</dt>
      <dd class={value ? '' : 'muted'}>{value == null ? '–' : number(value)}</dd>
    </div>
  )
}
