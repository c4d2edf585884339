import {
  type Clock,
  type DeadLetterStatus,
  type LetterRef,
  type LetterResolution,
  SettleqError,
  type SystemScope,
} from '../../ports/index.ts'
import { sleep } from '../clock.ts'
import { hashBody } from '../dead-letter.ts'
import { withClaim } from './claim.ts'
import { readProgress, writeProgress } from './cursor.ts'
import { refuseByStatus, selectionFor } from './plan.ts'
import { actionSchema, parseRequest } from './requests.ts'
import { explain, type Packed, pack, type ReplayTo, resend } from './resend.ts'
import { findPage, idsOf, inOrder } from './selection.ts'
import type { ActionName, ActionResult, Refusal } from './types.ts'

const BUSY_PAUSE_MS = 250
const MARK_PAUSES_MS = [100, 500, 2_000, 5_000]

export interface Triage {
  readonly store: SystemScope
  readonly clock: Clock
  readonly replayTo: ReplayTo
}

interface Step {
  readonly count: number
  readonly refused: readonly Refusal[]
  /** How many letters from the start of the page need no further step. */
  readonly passed: number
}

/** One bounded step of a replay, discard or purge, oldest letters first. All its state is in the cursor. */
export async function runAction(triage: Triage, name: ActionName, request: unknown): Promise<ActionResult> {
  const { store, clock } = triage
  const action = parseRequest(actionSchema, request)
  const { cursor, limit, body } = action
  const wanted = selectionFor(name, action)
  const subject = [name, wanted]
  const { maxId, after } = cursor ? readProgress(subject, cursor) : { maxId: await store.lastId(), after: undefined }
  const selection = { ...wanted, maxId }

  const unfit = after ? [] : await refuseByStatus(store, selection)
  const sizeOf = ({ bytes }: LetterRef): number => (name === 'replay' ? bytes : 0)
  const { refs, more } = await findPage(store, selection, { order: 'oldest', limit, after }, sizeOf)

  if (action.dry_run) {
    const refused = name === 'replay' ? (await packLetters(triage, refs, body)).refused : []
    return {
      count: (more || after ? await store.count(selection) : refs.length) - refused.length,
      next_cursor: null,
      refused: [...unfit, ...refused],
      start_cursor: writeProgress(subject, { maxId }),
    }
  }

  const { count, refused, passed } = await takeStep(triage, name, refs, body)
  const finished = !more && passed === refs.length
  // Callers loop on the cursor at once, and would spin while another operator holds the next letter.
  if (!finished && passed === 0 && count === 0) await sleep(clock, BUSY_PAUSE_MS)
  const next = { maxId, after: refs[passed - 1] ?? after ?? { receivedAt: 0, id: '0' } }
  return { count, next_cursor: finished ? null : writeProgress(subject, next), refused: [...unfit, ...refused] }
}

async function takeStep(triage: Triage, name: ActionName, refs: LetterRef[], body: string | undefined): Promise<Step> {
  const { store } = triage
  const status: DeadLetterStatus | undefined = refs[0]?.status
  if (!status) return { count: 0, refused: [], passed: 0 }
  if (name === 'purge') return { count: await store.purge(idsOf(refs)), refused: [], passed: refs.length }
  return withClaim(triage, refs, status, async (held, token) => {
    if (name === 'replay') return replay(triage, held, token, body)
    await store.mark(idsOf(held), { token, status: 'discarded' })
    return { count: held.length, refused: [], passed: held.length }
  })
}

async function replay(
  triage: Triage,
  held: readonly LetterRef[],
  token: string,
  body: string | undefined,
): Promise<Step> {
  const { sent, refused, failed } = await resend(await packLetters(triage, held, body))
  // Send first: a crash before this line repeats the letters instead of losing them.
  const edit = body === undefined ? undefined : { body, hash: hashBody({ body }) }
  if (sent.length > 0) await markSent(triage, sent, { token, status: 'replayed', edit })
  if (failed.size === 0) return { count: sent.length, refused, passed: held.length }

  const passed = held.findIndex(({ id }) => failed.has(id))
  if (passed === 0 && sent.length === 0) {
    const [cause] = failed.values()
    const message = `The queue did not take the replay. Repeat this request to go on. The cause: ${explain(cause)}`
    throw new SettleqError('SEND_FAILED', message, { cause })
  }
  // The next step begins at the failure, and meets the refusals behind it again.
  const behind = new Set(idsOf(held.slice(passed)))
  return { count: sent.length, refused: refused.filter(({ id }) => !behind.has(id)), passed }
}

/** Giving up means that the letters are sent twice, so a brief fault of the store is waited out. */
async function markSent({ store, clock }: Triage, ids: readonly string[], resolution: LetterResolution): Promise<void> {
  for (let tries = 0; ; tries++) {
    try {
      return await store.mark(ids, resolution)
    } catch (cause) {
      const pauseMs = MARK_PAUSES_MS[tries]
      if (pauseMs === undefined) {
        const outcome = `The queue took ${ids.length} of the letters, but they could not be marked as replayed.`
        const message = `${outcome} Repeating this request sends them again. The cause: ${explain(cause)}`
        throw new SettleqError('DATABASE_UNAVAILABLE', message, { cause })
      }
      await sleep(clock, pauseMs)
    }
  }
}

async function packLetters(
  { store, replayTo }: Triage,
  refs: readonly LetterRef[],
  body: string | undefined,
): Promise<Packed> {
  return pack(refs.length === 0 ? [] : inOrder(refs, await store.get(idsOf(refs))), replayTo, body)
}
