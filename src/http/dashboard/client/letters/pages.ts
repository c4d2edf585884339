import { useEffect, useState } from 'preact/hooks'
import type { DeadLetterFilter, LetterSummary } from '../../../api.ts'
import type { Client } from '../client.ts'
import type { Overview } from '../overview/load.ts'
import { useResource } from '../resource.ts'

const PAGE_LENGTH = 25

export interface Pages {
  readonly letters?: readonly LetterSummary[]
  readonly error?: string
  readonly stale: boolean
  /** How many letters the earlier pages held. */
  readonly skipped: number
  /** There are newer letters. The list waits to be asked, so that no row moves under the pointer. */
  readonly outdated: boolean
  readonly showNewer?: () => void
  readonly showOlder?: () => void
  showNewest(): void
}

interface Place {
  readonly key: string
  readonly trail: readonly { readonly cursor: string; readonly skipped: number }[]
}

export function usePages(
  client: Client,
  filter: DeadLetterFilter,
  overview: Overview | undefined,
  revision: unknown,
): Pages {
  const key = JSON.stringify(filter)
  const [place, setPlace] = useState<Place>({ key, trail: [] })
  const [reloads, setReloads] = useState(0)
  useEffect(() => setPlace({ key, trail: [] }), [key])
  const trail = place.key === key ? place.trail : []
  const { cursor, skipped = 0 } = trail.at(-1) ?? {}

  const { data, error, stale } = useResource(
    (signal) => client.list({ ...filter, cursor, limit: PAGE_LENGTH }, signal),
    [key, cursor, reloads],
    revision,
  )
  const letters = data?.dead_letters
  const next = data?.next_cursor
  const newest = letters?.[0]?.received_at ?? ''

  function turn(to: Place['trail']): void {
    if (stale) return
    setPlace({ key, trail: to })
    document.querySelector('.letters thead')?.scrollIntoView({ block: 'nearest' })
  }

  return {
    letters,
    error,
    stale,
    skipped,
    outdated: !stale && !!overview?.causes.some(({ last_seen }) => last_seen > newest),
    showNewer: cursor ? () => turn(trail.slice(0, -1)) : undefined,
    showOlder:
      next && letters ? () => turn([...trail, { cursor: next, skipped: skipped + letters.length }]) : undefined,
    showNewest() {
      turn([])
      setReloads(reloads + 1)
    },
  }
}
