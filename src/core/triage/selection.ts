import {
  DEAD_LETTER_STATUSES,
  type DeadLetterStatus,
  type LetterPage,
  type LetterRef,
  type LetterSelection,
  type SystemScope,
} from '../../ports/index.ts'
import { splitBatches } from '../split.ts'
import { indexableId } from '../text.ts'
import { badRequest, type Filter } from './requests.ts'
import type { StatusFilter } from './types.ts'

// A page is held several times over, as rows, objects and JSON, and a Worker has 128 MB for all its requests.
const PAGE_BYTES = 4_000_000

export function selectionOf(filter: Filter, defaultStatus: StatusFilter = 'dead'): LetterSelection {
  const { queue, topic, reason, event_id, group, q, since, until, status = defaultStatus } = filter
  if (since !== undefined && until !== undefined && since > until) throw badRequest('since may not be after until.')
  return {
    statuses: statusesOf(status),
    queue,
    topic,
    reason,
    event_id: event_id && indexableId(event_id),
    fingerprint: group,
    text: q,
    since,
    until,
  }
}

function statusesOf(status: StatusFilter): readonly DeadLetterStatus[] {
  return status === 'all' ? DEAD_LETTER_STATUSES : status === 'resolved' ? ['replayed', 'discarded'] : [status]
}

/** The fields of a selection that are compared for equality, each named as its column. */
export const EXACT_FIELDS = ['queue', 'topic', 'reason', 'event_id', 'fingerprint', 'body_hash', 'edited_hash'] as const

export interface FoundPage {
  readonly refs: LetterRef[]
  readonly more: boolean
}

/** A page within both its count and its bytes. It holds at least one letter, if any match. */
export async function findPage(
  store: SystemScope,
  selection: LetterSelection,
  page: LetterPage,
  sizeOf: (ref: LetterRef) => number,
): Promise<FoundPage> {
  const found = await store.find(selection, { ...page, limit: page.limit + 1 })
  const [refs = []] = splitBatches(found, { maxCount: page.limit, maxBytes: PAGE_BYTES, sizeOf })
  return { refs, more: refs.length < found.length }
}

export function idsOf(letters: readonly { id: string }[]): string[] {
  return letters.map(({ id }) => id)
}

/** The letters in the order of `refs`, less any that were purged meanwhile. */
export function inOrder<Letter extends { id: string }>(
  refs: readonly LetterRef[],
  letters: readonly Letter[],
): Letter[] {
  const byId = new Map(letters.map((letter) => [letter.id, letter]))
  return refs.flatMap(({ id }) => byId.get(id) ?? [])
}
