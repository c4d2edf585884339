import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import type { DeadLetterFilter, LetterSummary } from '../../../api.ts'
import { ActionButtons, type Propose } from '../actions/buttons.tsx'
import { number, visible } from '../format.ts'
import { Button } from '../ui/button.tsx'
import { Ago, Status } from '../ui/labels.tsx'
import { Link } from '../ui/link.tsx'
import { Skeleton } from '../ui/states.tsx'
import type { Pages } from './pages.ts'

interface ListProps {
  pages: Pages
  filter: DeadLetterFilter
  total: number | undefined
  cause: string | undefined
  propose: Propose | undefined
}

export function LetterList({ pages, filter, total, cause, propose }: ListProps): VNode {
  const [ticked, setTicked] = useState<ReadonlySet<string>>(new Set())
  const [lastTicked, setLastTicked] = useState<string>()
  const { letters } = pages
  const selectable = (letters ?? []).filter(({ status }) => status === 'dead').map(({ id }) => id)
  // Only what is on the screen counts as selected.
  const selected = selectable.filter((id) => ticked.has(id))

  function toggle(id: string, extend: boolean): void {
    const to = selectable.indexOf(id)
    const from = extend && lastTicked ? selectable.indexOf(lastTicked) : -1
    const range = from < 0 ? [id] : selectable.slice(Math.min(from, to), Math.max(from, to) + 1)
    setTicked(new Set(ticked.has(id) ? selected.filter((each) => !range.includes(each)) : [...selected, ...range]))
    setLastTicked(id)
  }

  return (
    <section class="card letters" aria-label="Letters" aria-busy={pages.stale}>
      <header>
        <h2>Letters</h2>
        <span class="grow muted">{selected.length > 0 && `${selected.length} selected`}</span>
        {pages.outdated && (
          <Button look="quiet" icon="up" onClick={pages.showNewest}>
            Show the newest
          </Button>
        )}
        {selected.length > 0 ? (
          <ActionButtons
            status="dead"
            target={{ request: { ids: selected } }}
            propose={propose}
            object="selected"
            primary
          />
        ) : (
          <ActionButtons
            status={filter.status}
            target={{ request: { filter: { status: 'dead', ...filter } }, cause }}
            propose={propose}
            object="all"
            keys={false}
          />
        )}
      </header>
      {letters ? (
        <table>
          <thead>
            <tr>
              <th class="tick">
                <input
                  type="checkbox"
                  aria-label="Select every letter on this page"
                  disabled={selectable.length === 0}
                  checked={selected.length > 0 && selected.length === selectable.length}
                  indeterminate={selected.length > 0 && selected.length < selectable.length}
                  onChange={() => setTicked(new Set(selected.length > 0 ? [] : selectable))}
                />
              </th>
              <th>Error</th>
              <th class="topic">Topic</th>
              <th class="event">Event</th>
              <th class="attempts">Attempts</th>
              <th class="when">Failed</th>
            </tr>
          </thead>
          <tbody>
            {letters.map((letter) => (
              <Row key={letter.id} letter={letter} selected={selected.includes(letter.id)} onToggle={toggle} />
            ))}
          </tbody>
        </table>
      ) : (
        <Skeleton rows={5} />
      )}
      <footer class="row">
        <span class="grow muted">
          {letters?.length ? `${number(pages.skipped + 1)}–${number(pages.skipped + letters.length)}` : 'None'}
          {total !== undefined && ` of ${number(total)}`}
        </span>
        <Button disabled={!pages.showNewer} onClick={() => pages.showNewer?.()}>
          Newer
        </Button>
        <Button disabled={!pages.showOlder} onClick={() => pages.showOlder?.()}>
          Older
        </Button>
      </footer>
    </section>
  )
}

interface RowProps {
  letter: LetterSummary
  selected: boolean
  onToggle(id: string, extend: boolean): void
}

function Row({ letter, selected, onToggle }: RowProps): VNode {
  const { id, status } = letter
  return (
    <tr class={selected ? 'selected' : ''} data-row>
      <td class="tick">
        <label>
          <input
            type="checkbox"
            aria-label={`Select letter ${id}`}
            aria-keyshortcuts="x"
            disabled={status !== 'dead'}
            checked={selected}
            onClick={({ shiftKey }) => onToggle(id, shiftKey)}
          />
        </label>
      </td>
      <td class="what">
        <Link class="row" to={{ letter: id }} data-step>
          {status !== 'dead' && <Status status={status} />}
          <span class="clip">{visible(letter.error)}</span>
        </Link>
      </td>
      <td class="topic clip">{visible(letter.topic)}</td>
      <td class="event clip">{visible(letter.event_id ?? '–')}</td>
      <td class="attempts">{letter.attempts ?? '–'}</td>
      <td class="when">
        <Ago time={letter.received_at} />
      </td>
    </tr>
  )
}
