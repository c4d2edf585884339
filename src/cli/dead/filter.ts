import { invalidOption, toMilliseconds } from '../../core/options.ts'
import type { DeadLetterFilter } from '../../http/api.ts'
import type { PlaceOptions } from '../place.ts'

export interface FilterOptions extends PlaceOptions, Omit<DeadLetterFilter, 'event_id' | 'q'> {
  eventId?: string
  search?: string
  olderThan?: string
  json?: boolean
}

export function filterOf(options: FilterOptions): DeadLetterFilter {
  const { group, queue, topic, reason, status, eventId, search, since, until, olderThan } = options
  return {
    group,
    queue,
    topic,
    reason,
    status,
    event_id: eventId,
    q: search,
    since: timeOf('--since', since),
    until: timeOf('--until', until) ?? timeOf('--older-than', olderThan),
  }
}

/** An age becomes a time. What starts as a date is for the API to judge. */
function timeOf(flag: string, text: string | undefined): string | undefined {
  if (text === undefined || /^\d{4}-/.test(text)) return text
  const age = toMilliseconds(text)
  if (age === undefined) throw invalidOption(flag, 'an age such as 90m, 2h, 30d or 6mo, or an ISO 8601 time', text)
  return new Date(Math.max(0, Date.now() - age)).toISOString()
}
