import type { VNode } from 'preact'
import { useEffect, useState } from 'preact/hooks'

import { Confirm } from './actions/confirm.tsx'
import { Progress } from './actions/progress.tsx'
import { useActions } from './actions/use-actions.ts'
import type { Client } from './client.ts'
import { Filters, StatusTabs } from './filters.tsx'
import { compact } from './format.ts'
import { Header } from './header.tsx'
import { LetterDetail } from './letters/detail.tsx'
import { LetterList } from './letters/list.tsx'
import { usePages } from './letters/pages.ts'
import { useLive } from './live.ts'
import { Causes } from './overview/causes.tsx'
import { loadOverview } from './overview/load.ts'
import { Nothing, Unloaded } from './overview/nothing.tsx'
import { Failures, Queues } from './overview/summary.tsx'
import { useResource } from './resource.ts'
import { Button } from './ui/button.tsx'
import { Problem, Skeleton } from './ui/states.tsx'
import { useView } from './view.ts'

const BEATS_PER_OVERVIEW = 15

export function Dashboard({ client, onSignOut }: { client: Client; onSignOut(): void }): VNode {
  const { letter: openLetter, ...filter } = useView()
  const { job, proposal, propose, rests, confirm, cancel, dismiss } = useActions(client)
  const [retries, setRetries] = useState(0)
  const live = useLive(client, `${rests} ${retries}`)
  const { stats } = live
  const dead = stats.data?.dead

  // The overview costs more than the stats, so it follows their count. Letters that are replayed and fail again leave
  // that count as it was, so it is also loaded on every beat while a job is shown, and now and then otherwise.
  const beat = job ? live.beat : Math.floor(live.beat / BEATS_PER_OVERVIEW)
  const revision = `${rests} ${retries} ${!stats.error}`
  const overview = useResource(
    (signal) => loadOverview(client, filter, signal),
    filter,
    // A search reads every letter, which is slow and on D1 is billed, so only the operator repeats one.
    filter.q ? revision : `${revision} ${dead} ${beat}`,
  )
  const total = overview.data?.total
  const pages = usePages(client, filter, overview.stale ? undefined : overview.data, `${revision} ${total === 0}`)

  useEffect(() => {
    document.title = `${dead ? `(${compact(dead)}) ` : ''}Dead letters · settleq`
  }, [dead])

  const problem = stats.error ?? overview.error ?? pages.error
  const cause = overview.data?.causes.find(({ group }) => group === filter.group)?.error
  const retry = <Button onClick={() => setRetries(retries + 1)}>Try again</Button>
  const progress = job && (
    <Progress client={client} job={job} stats={stats.error ? undefined : stats.data} onClose={dismiss} />
  )

  return (
    <>
      <Header live={live} onSignOut={onSignOut} />
      <main class="page">
        <div class="title row wrap">
          <h1 class="grow">Dead letters</h1>
          <StatusTabs filter={filter} />
        </div>
        <Filters filter={filter} queues={stats.data?.queues.map(({ name }) => name) ?? []} cause={cause} />
        {problem && overview.data && <Problem message={problem}>{retry}</Problem>}
        <div class="results" aria-busy={overview.stale}>
          {overview.data && total ? (
            <Failures overview={overview.data} filter={filter} />
          ) : (
            <div class="card failures">
              {overview.data ? (
                <Nothing filter={filter} />
              ) : problem ? (
                <Unloaded reason={problem}>{retry}</Unloaded>
              ) : (
                <Skeleton rows={5} />
              )}
            </div>
          )}
          <Queues queues={stats.data?.queues} failing={!!stats.error} />
          {overview.data && !!total && <Causes overview={overview.data} filter={filter} propose={propose} />}
          {total !== 0 && (pages.letters || !pages.error) && (
            <LetterList pages={pages} filter={filter} total={total} cause={cause} propose={propose} />
          )}
        </div>
        {!openLetter && progress}
      </main>
      {openLetter && (
        <LetterDetail
          client={client}
          id={openLetter}
          revision={revision}
          neighbours={pages.letters ?? []}
          propose={propose}
        >
          {progress}
        </LetterDetail>
      )}
      {proposal && <Confirm client={client} proposal={proposal} onConfirm={confirm} onCancel={cancel} />}
    </>
  )
}
