import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import type { Client } from '../client.ts'
import { describe } from '../filters.tsx'
import { plural } from '../format.ts'
import { useResource } from '../resource.ts'
import { Button } from '../ui/button.tsx'
import { Dialog } from '../ui/dialog.tsx'
import { Problem } from '../ui/states.tsx'
import { type Plan, type Proposal, plan, WORDS } from './job.ts'
import { Refusals } from './refusals.tsx'

interface ConfirmProps {
  client: Client
  proposal: Proposal
  onConfirm(plan: Plan): void
  onCancel(): void
}

export function Confirm({ client, proposal, onConfirm, onCancel }: ConfirmProps): VNode {
  const [attempt, setAttempt] = useState(0)
  const { data, error } = useResource((signal) => plan(client, proposal, signal), attempt)
  const { action, request, cause } = proposal
  const { verb, past } = WORDS[action]
  const count = data?.dryRun.count
  const label = count ? `${verb} ${plural(count, 'letter')}` : verb
  const scope = request.filter ? describe(request.filter, cause) : cause ? describe({ group: cause }) : []

  return (
    <Dialog look="modal" label={verb} onDismiss={onCancel}>
      <h2 aria-live="polite">
        {error
          ? `Could not count what to ${action}`
          : count
            ? `${label}?`
            : data
              ? `Nothing to ${action}`
              : 'Counting…'}
      </h2>
      <p class="muted">{count === 0 ? whyNothing(data) : consequence(proposal)}</p>
      <dl class="facts scope">
        {scope.map(({ field, label: name, text }) => (
          <div key={field}>
            <dt>{name}</dt>
            <dd class="clamp">{text}</dd>
          </div>
        ))}
        {scope.length === 0 && (
          <div>
            <dt>Letters</dt>
            <dd>
              {request.ids
                ? 'Those that you selected'
                : `Every ${request.filter?.status} letter, of every cause and queue`}
            </dd>
          </div>
        )}
      </dl>
      <Refusals refused={data?.dryRun.refused ?? []} heading={`cannot be ${past.toLowerCase()}`} />
      {error && (
        <Problem message={error}>
          <Button onClick={() => setAttempt(attempt + 1)}>Try again</Button>
        </Problem>
      )}
      <footer>
        <Button autofocus onClick={onCancel}>
          Cancel
        </Button>
        <Button
          look={action === 'replay' ? 'primary' : 'danger'}
          disabled={!count}
          onClick={() => data && onConfirm(data)}
        >
          {label}
        </Button>
      </footer>
    </Dialog>
  )
}

function whyNothing(counted: Plan | undefined): string {
  return counted?.dryRun.refused.length ? 'Nothing was changed.' : 'Someone else may have resolved these letters.'
}

function consequence({ action, request }: Proposal): string {
  if (action === 'discard') return 'A discarded letter is not handled. It stays under Discarded until it is purged.'
  if (request.body !== undefined) return 'The edited body goes to the letter’s queue. The original is kept.'
  return 'Each goes back to its queue unchanged, with a fresh set of attempts. Deploy your fix first.'
}
