import type { VNode } from 'preact'
import { useEffect, useLayoutEffect, useState } from 'preact/hooks'
import { DEAD_LETTER_REASONS, DEAD_LETTER_STATUSES } from '../../../ports/dead-letter.ts'
import type { DeadLetterFilter } from '../../api.ts'
import { dayAndMinute, visible } from './format.ts'
import { Icon } from './ui/icon.tsx'
import { Link } from './ui/link.tsx'
import { isNarrowed, navigate, UNFILTERED } from './view.ts'

const TYPING_PAUSE_MS = 350
const RECENT_MINUTES = { 'Last 15 minutes': 15, 'Last hour': 60, 'Last 24 hours': 1_440, 'Last 7 days': 10_080 }
const CONDITIONS = {
  group: 'Cause',
  queue: 'Queue',
  topic: 'Topic',
  reason: 'Reason',
  event_id: 'Event',
  q: 'Contains',
  since: 'Since',
  until: 'Before',
} as const

/** The filter in words. `cause` is the error of its group, where that is known. */
export function describe(filter: DeadLetterFilter, cause?: string): { field: string; label: string; text: string }[] {
  return Object.entries(CONDITIONS).flatMap(([field, label]) => {
    const value = filter[field as keyof typeof CONDITIONS]
    if (!value) return []
    const text = field === 'since' || field === 'until' ? dayAndMinute(value) : (field === 'group' && cause) || value
    return [{ field, label, text: visible(text) }]
  })
}

export function StatusTabs({ filter }: { filter: DeadLetterFilter }): VNode {
  return (
    <nav class="tabs" aria-label="Status">
      {[...DEAD_LETTER_STATUSES, 'all' as const].map((status) => (
        <Link key={status} to={{ status }} aria-current={status === (filter.status ?? 'dead')}>
          {status}
        </Link>
      ))}
    </nav>
  )
}

export function Filters(props: { filter: DeadLetterFilter; queues: string[]; cause?: string }): VNode {
  const { filter, queues, cause } = props

  // The link holds the time itself, so that it shows the same letters tomorrow.
  function showRecent(label: string): void {
    const minutes: number | undefined = RECENT_MINUTES[label as keyof typeof RECENT_MINUTES]
    const since = minutes ? new Date((Math.floor(Date.now() / 60_000) - minutes) * 60_000).toISOString() : undefined
    navigate({ since, until: undefined })
  }

  return (
    <search class="filters">
      <Search text={filter.q ?? ''} />
      <Choice name="queue" value={filter.queue} options={queues} onChoose={(queue) => navigate({ queue })} />
      <Choice
        name="reason"
        value={filter.reason}
        options={DEAD_LETTER_REASONS}
        onChoose={(reason) => navigate({ reason })}
      />
      <Choice
        name="time"
        value={filter.since || filter.until ? 'Chosen time' : ''}
        options={Object.keys(RECENT_MINUTES)}
        onChoose={showRecent}
      />
      {isNarrowed(filter) && (
        <div class="chips row wrap">
          {describe(filter, cause).map(({ field, label, text }) => (
            <Link
              key={field}
              class="chip row"
              to={{ [field]: undefined }}
              aria-label={`Remove filter ${label} ${text}`}
            >
              <b>{label}</b>
              <span class="clip">{text}</span>
              <Icon name="close" />
            </Link>
          ))}
          <Link class="link" to={UNFILTERED}>
            Clear all
          </Link>
        </div>
      )}
    </search>
  )
}

function Search({ text }: { text: string }): VNode {
  const [typed, setTyped] = useState(text)
  useLayoutEffect(() => setTyped((last) => (last.trim() === text ? last : text)), [text])
  useEffect(() => {
    if (typed.trim() === text) return
    const timer = setTimeout(() => navigate({ q: typed.trim() }, text ? 'replaceState' : 'pushState'), TYPING_PAUSE_MS)
    return () => clearTimeout(timer)
  }, [typed, text])

  return (
    <div class="search">
      <Icon name="search" />
      <input
        class="field"
        type="search"
        aria-label="Search"
        aria-keyshortcuts="/"
        placeholder="Search errors, bodies and ids"
        spellcheck={false}
        value={typed}
        onInput={({ currentTarget }) => setTyped(currentTarget.value)}
        onKeyDown={({ key, currentTarget }) => key === 'Enter' && currentTarget.blur()}
      />
      <kbd class="wide">/</kbd>
    </div>
  )
}

interface ChoiceProps<Value> {
  name: string
  value: Value | undefined
  options: readonly Value[]
  onChoose(value: Value): void
}

function Choice<Value extends string>({ name, value, options, onChoose }: ChoiceProps<Value>): VNode {
  return (
    <select
      class="field"
      aria-label={`Filter by ${name}`}
      value={value ?? ''}
      onChange={({ currentTarget }) => onChoose(currentTarget.value as Value)}
    >
      <option value="">Any {name}</option>
      {[...new Set(value ? [...options, value] : options)].map((option) => (
        <option key={option} value={option}>
          {visible(option)}
        </option>
      ))}
    </select>
  )
}
