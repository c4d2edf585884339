import { useLayoutEffect, useState } from 'preact/hooks'
import type { DeadLetterFilter } from '../../api.ts'
import { toSearch } from './client.ts'

/** All that a link holds: the API's filter under its own names, and the letter that is open. */
export interface View extends DeadLetterFilter {
  letter?: string
}

const FIELDS: readonly (keyof View)[] = [
  'status',
  'group',
  'queue',
  'topic',
  'reason',
  'event_id',
  'q',
  'since',
  'until',
  'letter',
]

function currentView(): View {
  const search = new URLSearchParams(location.search)
  return Object.fromEntries(FIELDS.flatMap((field) => (search.get(field) ? [[field, search.get(field)]] : [])))
}

export function linkTo(change: View): string {
  return location.pathname + toSearch({ ...currentView(), ...change })
}

export function navigate(change: View, how: 'pushState' | 'replaceState' = 'pushState'): void {
  history[how](null, '', linkTo(change))
  dispatchEvent(new PopStateEvent('popstate'))
}

/** The change that removes every condition but the status. */
export const UNFILTERED: View = Object.fromEntries(FIELDS.slice(1).map((field) => [field, undefined]))

export const isNarrowed = (filter: DeadLetterFilter): boolean => Object.keys(filter).some((name) => name !== 'status')

export function useView(): View {
  const [, setSearch] = useState(location.search)
  useLayoutEffect(() => {
    const follow = (): void => setSearch(location.search)
    addEventListener('popstate', follow)
    return () => removeEventListener('popstate', follow)
  }, [])
  return currentView()
}
