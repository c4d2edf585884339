import type { Clock, DeadLetterStatus, LetterRef, SystemScope } from '../../ports/index.ts'
import { sleep } from '../clock.ts'
import { idsOf } from './selection.ts'

const CLAIM_MS = 30_000

/**
 * Runs `work` on the letters up to the first that someone else holds. Stopping there keeps a key's letters in order
 * between two operators, and lets a resumed action wait for the letters of a crashed one rather than pass them by.
 */
export async function withClaim<Result>(
  { store, clock }: { readonly store: SystemScope; readonly clock: Clock },
  refs: readonly LetterRef[],
  status: DeadLetterStatus,
  work: (held: readonly LetterRef[], token: string) => Promise<Result>,
): Promise<Result> {
  const claim = { token: crypto.randomUUID(), status, ttlMs: CLAIM_MS }
  const claimed = await store.claim(idsOf(refs), claim)
  const ours = new Set(claimed)
  const gap = refs.findIndex(({ id }) => !ours.has(id))
  const held = gap === -1 ? refs : refs.slice(0, gap)

  const ended = new AbortController()
  const renewing = (async (): Promise<void> => {
    for (;;) {
      await sleep(clock, CLAIM_MS / 3, ended.signal)
      if (ended.signal.aborted) return
      // There are two more tries before the claim runs out.
      await store.claim(idsOf(held), claim).catch(() => {})
    }
  })()
  try {
    return await work(held, claim.token)
  } finally {
    ended.abort()
    await renewing
    // A claim that cannot be released runs out by itself.
    if (claimed.length > 0) await store.release(claimed, claim.token).catch(() => {})
  }
}
