import { toMilliseconds } from '../../core/options.ts'
import type { DeadLetterFilter } from '../../http/api.ts'
import type { PlaceOptions } from '../place.ts'

export interface FilterOptions extends PlaceOptions, Omit<DeadLetterFilter, 'event_id' | 'q'> {
  eventId?: string
  search?: string
  olderThan?: string
  json?: boolean
}

export function filterOf(options: FilterOptions): DeadLetterFilter {
  const { group, queue, topic, reason, status, eventId, search, since, until = options.olderThan } = options
  return {
    group,
    queue,
    topic,
    reason,
    status,
    event_id: eventId,
    q: search,
    since: timeOf(since),
    until: timeOf(until),
  }
}

/** An age becomes a time. Anything else is for the API to judge. */
function timeOf(text: string | undefined): string | undefined {
  const age = toMilliseconds(text)
  return age === undefined ? text : new Date(Math.max(0, Date.now() - age)).toISOString()
}
