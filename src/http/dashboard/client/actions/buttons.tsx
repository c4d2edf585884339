import type { VNode } from 'preact'
import type { StatusFilter } from '../../../api.ts'
import { Button } from '../ui/button.tsx'
import type { Proposal, Target } from './job.ts'

export type Propose = (proposal: Proposal) => void

interface ActionButtonsProps {
  status: StatusFilter | undefined
  target: Target
  /** Absent while another action runs. */
  propose: Propose | undefined
  /** What follows the verb. */
  object?: string
  terse?: boolean
  primary?: boolean
  /** False where a key could be taken to mean the focused letter, but would mean many. */
  keys?: boolean
}

export function ActionButtons(props: ActionButtonsProps): VNode | null {
  const { status = 'dead', target, propose, object, terse, primary, keys = true } = props
  if (status !== 'dead' && status !== 'discarded') return null
  return (
    <>
      <Button
        look={primary ? 'primary' : undefined}
        icon="replay"
        shortcut={keys ? 'r' : undefined}
        disabled={!propose}
        onClick={() => propose?.({ action: 'replay', ...target })}
      >
        Replay {object}
      </Button>
      {status === 'dead' && (
        <Button
          look={terse ? 'quiet' : undefined}
          icon="discard"
          label={terse ? 'Discard' : undefined}
          shortcut={keys ? 'd' : undefined}
          disabled={!propose}
          onClick={() => propose?.({ action: 'discard', ...target })}
        >
          {!terse && `Discard ${object ?? ''}`}
        </Button>
      )}
    </>
  )
}
