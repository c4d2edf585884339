import { expect, test, vi } from 'vitest'
import { runAction } from '../../src/core/triage/actions.ts'
import { memoryDatabase } from '../../src/memory/database.ts'
import { VirtualClock } from '../../src/testing/virtual-clock.ts'
import { letter } from '../support/dead-letters.ts'

test('a claim is renewed for as long as a slow queue takes, and leaves no timer', async () => {
  const clock = new VirtualClock()
  const store = memoryDatabase({ clock }).deadLetters
  await store.record([letter()])
  const sink = { send: () => new Promise((resolve) => clock.after(300_000, () => resolve([{ ok: true }]))) }
  const replay = runAction({ store, clock, replayTo: () => sink }, 'replay', { ids: ['1'] })
  await clock.advance(299_000)
  expect(await store.claim(['1'], { token: 'other', status: 'dead', ttlMs: 1000 })).toEqual([])
  await clock.advance(1_000)
  expect(await replay).toMatchObject({ count: 1 })
  expect(clock.untilNextTimer).toBeUndefined()
})

test.each([
  [2, { count: 1 }, 'replayed'],
  [Infinity, { code: 'E4001', message: expect.stringMatching(/took 1 .* sends them again.*overloaded/) }, 'dead'],
])('a store that fails %d times after the send', async (failures, outcome, status) => {
  const clock = new VirtualClock()
  const store = memoryDatabase({ clock }).deadLetters
  await store.record([letter()])
  const mark = store.mark.bind(store)
  store.mark = (...parts) => (failures-- > 0 ? Promise.reject(new Error('overloaded')) : mark(...parts))
  const sink = { send: vi.fn(async () => [{ ok: true }]) }
  const replay = runAction({ store, clock, replayTo: () => sink }, 'replay', { ids: ['1'] }).catch((error) => error)
  await clock.advance(10_000)
  expect(await replay).toMatchObject(outcome)
  expect(sink.send).toHaveBeenCalledOnce()
  expect(await store.get(['1'])).toMatchObject([{ status }])
})
