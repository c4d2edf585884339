import assert from 'node:assert/strict'
import { sleep, systemClock } from '../../core/clock.ts'
import type { BatchAdapter, Message } from '../../ports/index.ts'
import { type Bench, type Case, CLOCK_SLACK_MS, LEASE_MS, NotApplicable } from './bench.ts'

type Extend = NonNullable<BatchAdapter['extend']>

async function holdOne(bench: Bench): Promise<{ message: Message; extend: Extend }> {
  const extend = bench.adapter.extend?.bind(bench.adapter)
  if (!extend) throw new NotApplicable("The adapter's leases never run out.")
  await bench.start(LEASE_MS)
  await bench.push(['leased'])
  return { message: await bench.takeOne(), extend }
}

export const LEASE_CASES = {
  async anExpiredLeaseBringsItBack(bench: Bench): Promise<void> {
    const since = systemClock.now()
    const { message } = await holdOne(bench)
    const again = await bench.takeOne()
    assert.ok(systemClock.now() - since >= LEASE_MS - CLOCK_SLACK_MS, 'it came back before its lease ran out')
    assert.equal(again.id, message.id)
    if (!bench.adapter.capabilities.countsDeliveries) assert.equal(again.attempt, 1, 'an expiry used an attempt')
  },

  async aDeletedMessageStaysGonePastItsLease(bench: Bench): Promise<void> {
    await bench.ack((await holdOne(bench)).message)
    await bench.expectNothing('a deleted message came back', 1.5 * LEASE_MS)
  },

  async extendKeepsItHidden(bench: Bench): Promise<void> {
    const { message, extend } = await holdOne(bench)
    const watched = new AbortController()
    const renew = async (): Promise<void> => {
      while (!watched.signal.aborted) {
        assert.deepEqual(await extend([message]), [], 'a lease was lost while it was being renewed')
        await sleep(systemClock, LEASE_MS / 6, watched.signal)
      }
    }
    const watch = bench.expectNothing('a renewed message was delivered again', 1.5 * LEASE_MS)
    await Promise.all([renew(), watch.finally(() => watched.abort())])
    await bench.ack(message)
  },

  async aStaleOwnerCannotSettle(bench: Bench): Promise<void> {
    const { message: stale, extend } = await holdOne(bench)
    const current = await bench.takeOne()
    assert.deepEqual(await extend([stale]), [stale], 'extend must report a message that has another owner')
    const failures = await bench.adapter.settle([{ kind: 'ack', message: stale }])
    assert.deepEqual(failures, [{ message: stale, lost: true }])
    await bench.settle({ kind: 'release', message: current, delayMs: 0 })
    assert.equal((await bench.takeOne()).id, stale.id, "the stale owner's delete took effect")
  },
} satisfies Record<string, Case>
