import {
  DEAD_LETTER_STATUSES,
  type DeadLetterStatus,
  type LetterSelection,
  type SystemScope,
} from '../../ports/index.ts'
import { type Action, badRequest } from './requests.ts'
import { selectionOf } from './selection.ts'
import type { ActionName, Refusal } from './types.ts'

/** The letters that an action may touch. Whatever is unclear is an error, never a wider selection. */
export function selectionFor(name: ActionName, { ids, filter, body }: Action): LetterSelection {
  if (!ids === !filter) throw badRequest('Give either ids or filter.')
  if (body !== undefined && (name !== 'replay' || ids?.length !== 1)) {
    throw badRequest('body is only for the replay of exactly one id.')
  }
  if (filter && Object.keys(filter).length === 0) {
    const all = name === 'purge' ? 'resolved' : 'dead'
    throw badRequest(`filter may not be empty. To ${name} every ${all} letter, give { "status": "${all}" }.`)
  }
  if (filter?.q?.trim() === '') throw badRequest('filter.q may not be blank.')
  const allowed = name === 'replay' ? ['dead', 'discarded'] : ['dead']
  if (name !== 'purge' && !allowed.includes(filter?.status ?? 'dead')) {
    throw badRequest(`filter.status must be ${allowed.join(' or ')} for a ${name}.`)
  }
  const selection = selectionOf(filter ?? {}, name === 'purge' ? 'resolved' : 'dead')
  return { ...selection, ids: ids && [...new Set(ids)].sort() }
}

/** Letters that were named by id, and that the action cannot take. */
export async function refuseByStatus(store: SystemScope, { ids, statuses }: LetterSelection): Promise<Refusal[]> {
  if (!ids) return []
  const found = await store.find({ ids, statuses: DEAD_LETTER_STATUSES }, { order: 'oldest', limit: ids.length })
  const statusOf = new Map(found.map(({ id, status }) => [id, status]))
  return ids.flatMap((id) => {
    const status = statusOf.get(id)
    return status && statuses.includes(status) ? [] : [{ id, reason: whyNot(status) }]
  })
}

function whyNot(status: DeadLetterStatus | undefined): string {
  if (!status) return 'There is no such dead letter.'
  return status === 'dead' ? 'It is not resolved. Replay or discard it first.' : `It was already ${status}.`
}
