import type { VNode } from 'preact'
import type { Stats } from '../../../api.ts'
import type { Client } from '../client.ts'
import { number, plural, visible } from '../format.ts'

import { useResource } from '../resource.ts'
import { Button } from '../ui/button.tsx'
import { Icon } from '../ui/icon.tsx'
import { Link } from '../ui/link.tsx'
import { Problem } from '../ui/states.tsx'
import { UNFILTERED } from '../view.ts'
import { type Job, WORDS } from './job.ts'
import { Refusals } from './refusals.tsx'

interface ProgressProps {
  client: Client
  job: Job
  /** Absent while the service does not answer. */
  stats: Stats | undefined
  onClose(): void
}

/** It is no dialog, so that the operator can watch the queue and the causes beside it. */
export function Progress({ client, job, stats, onClose }: ProgressProps): VNode {
  const { action, cause, dryRun, newSince } = job.plan
  const { count, refused, state } = job
  const { going, past } = WORDS[action]
  const total = dryRun.count + dryRun.refused.length
  const missed = total - count - refused.length
  const headline = { running: `${going}…`, stopping: 'Stopping…', stopped: 'Stopped' }

  return (
    <section class="progress" aria-label="Progress">
      <div class="row">
        {state === 'done' && count > 0 && <Icon name="check" />}
        <b role="status">{state === 'done' ? `${past} ${plural(count, 'letter')}` : headline[state]}</b>
        <span class="grow muted">{state !== 'done' && `${number(count)} of ${number(dryRun.count)}`}</span>
        {state !== 'done' && (
          <Button
            look={state === 'stopped' ? 'primary' : undefined}
            shortcut="s"
            onClick={() => (state === 'stopped' ? job.run() : job.stop())}
          >
            {state === 'stopped' ? 'Resume' : 'Stop'}
          </Button>
        )}
        {!job.busy && <Button look="quiet" icon="close" label="Dismiss" onClick={onClose} />}
      </div>
      {state !== 'done' && <progress aria-label={past} max={total} value={count + refused.length} />}
      {cause && <p class="clip muted">{visible(cause)}</p>}
      {job.waiting && <p>Waiting for another operator, who holds the next letter.</p>}
      {state === 'done' && missed > 0 && <p>{plural(missed, 'other letter')} had been resolved in the meantime.</p>}
      {job.error && <Problem message={job.error} />}
      <Refusals refused={refused} heading="left unchanged" />
      {action === 'replay' && count > 0 && stats && <Aftermath client={client} since={newSince} stats={stats} />}
    </section>
  )
}

/** Whether the fix works: what still waits in the queues, and what has failed since the replay began. */
function Aftermath({ client, since, stats }: { client: Client; since?: string; stats: Stats }): VNode {
  const { data, error } = useResource((signal) => client.groups({ since }, signal), since, stats)
  const failed = error ? undefined : data?.total
  return (
    <p class="aftermath row wrap">
      {stats.ready !== null && (
        <span class="grow">{number(stats.ready + (stats.delayed ?? 0) + (stats.inFlight ?? 0))} still queued</span>
      )}
      {failed === 0 && <span class="muted">No new dead letters so far</span>}
      {!!failed && (
        <Link class="link alarm" to={{ ...UNFILTERED, status: undefined, since }}>
          {plural(failed, 'new dead letter')} since it began
        </Link>
      )}
    </p>
  )
}
