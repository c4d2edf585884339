import type { ComponentChildren, VNode } from 'preact'
import type { DeadLetterFilter } from '../../../api.ts'
import { visible } from '../format.ts'
import { Button } from '../ui/button.tsx'
import { Empty } from '../ui/states.tsx'
import { isNarrowed, navigate, UNFILTERED } from '../view.ts'

export function Nothing({ filter }: { filter: DeadLetterFilter }): VNode {
  if (isNarrowed(filter)) {
    return (
      <Empty icon="search" title="No letters match">
        <p>They may have been replayed or discarded, or the filters may be too narrow.</p>
        <Button onClick={() => navigate(UNFILTERED)}>Clear the filters</Button>
      </Empty>
    )
  }
  const { status = 'dead' } = filter
  return status === 'dead' || status === 'all' ? (
    <Empty icon="check" title="No dead letters">
      <p>A message that fails for good appears here, with its reason.</p>
    </Empty>
  ) : (
    <Empty icon="search" title={`No ${status} letters`}>
      <p>A {status} letter stays here until it is purged.</p>
    </Empty>
  )
}

/** A question that went unanswered must never look like good news. */
export function Unloaded({ reason, children }: { reason: string; children: ComponentChildren }): VNode {
  return (
    <Empty icon="alert" title="The letters could not be loaded">
      <p role="alert">{visible(reason)}</p>
      {children}
    </Empty>
  )
}
