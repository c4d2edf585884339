import { useEffect, useState } from 'preact/hooks'
import type { Client } from '../client.ts'
import type { Propose } from './buttons.tsx'
import { Job, type Plan, type Proposal } from './job.ts'

export interface Actions {
  /** What waits to be confirmed. */
  readonly proposal?: Proposal
  readonly job?: Job
  /** Rises whenever a job comes to rest. */
  readonly rests: number
  /** Absent while a job runs: there is one at a time. */
  readonly propose?: Propose
  confirm(plan: Plan): void
  cancel(): void
  dismiss(): void
}

export function useActions(client: Client): Actions {
  const [proposal, setProposal] = useState<Proposal>()
  const [job, setJob] = useState<Job>()
  const [{ rests }, setChanges] = useState({ rests: 0 })

  useEffect(() => {
    const holdTab = (event: Event): void => {
      if (job?.busy) event.preventDefault()
    }
    addEventListener('beforeunload', holdTab)
    return () => {
      removeEventListener('beforeunload', holdTab)
      job?.stop()
    }
  }, [job])

  return {
    proposal,
    job,
    rests,
    propose: job?.busy ? undefined : setProposal,
    confirm(plan) {
      const started: Job = new Job(client, plan, () => {
        const rested = started.busy ? 0 : 1
        setChanges((last) => ({ rests: last.rests + rested }))
      })
      setProposal(undefined)
      setJob(started)
      void started.run()
    },
    cancel: () => setProposal(undefined),
    dismiss: () => setJob(undefined),
  }
}
