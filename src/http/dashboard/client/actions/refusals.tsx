import type { VNode } from 'preact'
import type { Refusal } from '../../../api.ts'
import { number, plural, visible } from '../format.ts'
import { Link } from '../ui/link.tsx'

const MOST_REASONS = 10
const MOST_LINKS = 3

export function Refusals({ refused, heading }: { refused: readonly Refusal[]; heading: string }): VNode | null {
  if (refused.length === 0) return null
  const idsByReason = new Map<string, string[]>()
  for (const { id, reason } of refused) {
    if (!idsByReason.get(reason)?.push(id)) idsByReason.set(reason, [id])
  }
  return (
    <div class="refusals">
      <b>
        {plural(refused.length, 'letter')} {heading}
      </b>
      <ul>
        {[...idsByReason].slice(0, MOST_REASONS).map(([reason, ids]) => (
          <li key={reason}>
            <p>{visible(reason)}</p>
            <p class="row wrap muted">
              {ids.slice(0, MOST_LINKS).map((id) => (
                <Link key={id} class="link" to={{ letter: id }}>
                  #{id}
                </Link>
              ))}
              {ids.length > MOST_LINKS && `and ${number(ids.length - MOST_LINKS)} more`}
            </p>
          </li>
        ))}
        {idsByReason.size > MOST_REASONS && <li>And {plural(idsByReason.size - MOST_REASONS, 'other reason')}.</li>}
      </ul>
    </div>
  )
}
