import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import type { DeadLetterFilter } from '../../../api.ts'
import { ActionButtons, type Propose } from '../actions/buttons.tsx'
import { number, visible } from '../format.ts'
import { Button } from '../ui/button.tsx'
import { Ago, Reason } from '../ui/labels.tsx'
import { Link } from '../ui/link.tsx'
import { colourClass } from './colours.ts'
import type { Overview } from './load.ts'

const SHOWN_AT_FIRST = 5

export function Causes(props: { overview: Overview; filter: DeadLetterFilter; propose?: Propose }): VNode {
  const { overview, filter, propose } = props
  const { causes, colours, total } = overview
  const [expanded, setExpanded] = useState(false)
  return (
    <section class="card causes" aria-label="Causes">
      <header>
        <h2>Causes</h2>
        <span class="muted wide">Open one to read its latest stack</span>
      </header>
      <ul>
        {causes.slice(0, expanded ? undefined : SHOWN_AT_FIRST).map((cause, rank) => (
          <li key={cause.group} data-row>
            <i class={`swatch ${colourClass(colours, rank)}`} />
            <div class="what">
              <Link class="error clamp" to={{ letter: cause.latest_id }} title="Open its latest letter" data-step>
                {visible(cause.error)}
              </Link>
              <p class="row wrap muted">
                <Reason reason={cause.reason} />
                <span>
                  Began <Ago time={cause.first_seen} />
                </span>
                <span class="clip">
                  Latest <Ago time={cause.last_seen} /> on {visible(cause.topic)}
                </span>
              </p>
            </div>
            <Link class="share" to={{ group: cause.group }} title="Show only this cause">
              <b>{number(cause.count)}</b> <span class="link">{cause.count === 1 ? 'letter' : 'letters'}</span>
              <span class="track">
                <i class={colourClass(colours, rank)} style={{ width: `${(cause.count / total) * 100}%` }} />
              </span>
            </Link>
            <div class="row">
              <ActionButtons
                status={filter.status}
                target={{ request: { filter: { ...filter, group: cause.group } }, cause: cause.error }}
                propose={propose}
                terse
              />
            </div>
          </li>
        ))}
      </ul>
      {causes.length > SHOWN_AT_FIRST && (
        <footer>
          <Button look="quiet" icon={expanded ? 'up' : 'down'} onClick={() => setExpanded(!expanded)}>
            {expanded ? 'Show fewer' : `Show ${causes.length - SHOWN_AT_FIRST} more`}
          </Button>
        </footer>
      )}
    </section>
  )
}
