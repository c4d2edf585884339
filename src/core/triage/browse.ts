import {
  DEAD_LETTER_STATUSES,
  type LetterPosition,
  type LetterRef,
  type LetterSelection,
  type LetterSummary,
  SettleqError,
  type SystemScope,
} from '../../ports/index.ts'
import { readPosition, writePosition } from './cursor.ts'
import { detailSchema, groupsSchema, listSchema, parseRequest } from './requests.ts'
import { findPage, idsOf, inOrder, selectionOf } from './selection.ts'
import type { DeadLetterDetail, DeadLetterList, GroupList } from './types.ts'

const LONGEST_HISTORY = 20
// Each costs up to four queries, and D1's free plan allows 50 a request.
const MOST_EDITS_IN_HISTORY = 8
// An error with all its causes and their stacks.
const SUMMARY_BYTES = 100_000
const MOST_SEARCHED = 5_000

export async function listLetters(store: SystemScope, query: unknown): Promise<DeadLetterList<LetterSummary>> {
  const { limit, cursor, brief, ...filter } = parseRequest(listSchema, query)
  const after = cursor === undefined ? undefined : readPosition(cursor)
  const sizeOf = ({ bytes }: LetterRef): number => (brief ? Math.min(bytes, SUMMARY_BYTES) : bytes)
  const selection = selectionOf(filter)
  const floor = await searchFloor(store, selection, after)
  const since = floor?.receivedAt ?? selection.since
  const { refs, more } = await findPage(store, { ...selection, since }, { order: 'newest', limit, after }, sizeOf)
  const next = more ? refs.at(-1) : floor
  const letters = refs.length === 0 ? [] : await (brief ? store.summaries(idsOf(refs)) : store.get(idsOf(refs)))
  return { dead_letters: inOrder(refs, letters), next_cursor: next ? writePosition(next) : null }
}

/** No index serves a search, so one page of it reads only so far back: to the start of a millisecond. */
async function searchFloor(
  store: SystemScope,
  { text, ...candidates }: LetterSelection,
  after: LetterPosition | undefined,
): Promise<LetterPosition | undefined> {
  if (!text) return undefined
  const [last] = await store.find(candidates, { order: 'newest', limit: 1, offset: MOST_SEARCHED, after })
  return last && { receivedAt: last.receivedAt, id: '0' }
}

export async function listGroups(store: SystemScope, query: unknown): Promise<GroupList> {
  const { limit, ...filter } = parseRequest(groupsSchema, query)
  const selection = selectionOf(filter)
  const groups = await store.groups(selection, limit)
  const total = groups.length < limit ? groups.reduce((sum, { count }) => sum + count, 0) : await store.count(selection)
  return { groups, total }
}

export async function showLetter(store: SystemScope, id: string): Promise<DeadLetterDetail> {
  const [letter] = await store.get([parseRequest(detailSchema, { id }).id])
  if (!letter) throw new SettleqError('NOT_FOUND', `There is no dead letter ${id}. It may have been purged.`)
  return { ...letter, history: await historyOf(store, letter, LONGEST_HISTORY, MOST_EDITS_IN_HISTORY) }
}

/** Earlier letters with the same body, then the letter that was edited into that body, with its own history. */
async function historyOf(
  store: SystemScope,
  letter: LetterSummary,
  limit: number,
  edits: number,
): Promise<LetterSummary[]> {
  const earlier = { statuses: DEAD_LETTER_STATUSES, queue: letter.queue, maxId: String(BigInt(letter.id) - 1n) }
  const read = async (
    link: { body_hash: string } | { edited_hash: string },
    most: number,
  ): Promise<LetterSummary[]> => {
    const refs = most === 0 ? [] : await store.find({ ...earlier, ...link }, { order: 'newest', limit: most })
    return refs.length === 0 ? [] : inOrder(refs, await store.summaries(idsOf(refs)))
  }
  const same = await read({ body_hash: letter.body_hash }, limit)
  const [edited] = await read({ edited_hash: letter.body_hash }, Math.min(1, edits, limit - same.length))
  if (!edited) return same
  const before = [edited, ...(await historyOf(store, edited, limit - same.length - 1, edits - 1))]
  const distinct = new Map([...same, ...before].map((failure) => [failure.id, failure]))
  return [...distinct.values()].sort((a, b) => Number(b.id) - Number(a.id))
}
