import { useEffect, useReducer, useState } from 'preact/hooks'
import type { Client } from '../client.ts'
import type { Propose } from './buttons.tsx'
import { Job, type Plan, type Proposal } from './job.ts'

export interface Actions {
  /** What waits to be confirmed. */
  readonly proposal?: Proposal
  readonly job?: Job
  /** Rises with every step of a job. */
  readonly steps: number
  /** Absent while a job runs: there is one at a time. */
  readonly propose?: Propose
  confirm(plan: Plan): void
  cancel(): void
  dismiss(): void
}

export function useActions(client: Client): Actions {
  const [proposal, setProposal] = useState<Proposal>()
  const [job, setJob] = useState<Job>()
  const [steps, countStep] = useReducer<number, void>((last) => last + 1, 0)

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
    steps,
    propose: job?.busy ? undefined : setProposal,
    confirm(plan) {
      const started = new Job(client, plan, countStep)
      setProposal(undefined)
      setJob(started)
      void started.run()
    },
    cancel: () => setProposal(undefined),
    dismiss: () => setJob(undefined),
  }
}
