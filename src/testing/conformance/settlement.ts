import assert from 'node:assert/strict'
import { systemClock } from '../../core/clock.ts'
import { buildDeadLetter } from '../../core/dead-letter.ts'
import type { Message } from '../../ports/index.ts'
import { type Bench, bodiesOf, type Case, CLOCK_SLACK_MS, DELAY_MS, NotApplicable } from './bench.ts'

async function putBack(bench: Bench, kind: 'retry' | 'release', delayMs: number): Promise<Message> {
  await bench.push(['again'])
  const message = await bench.takeOne()
  const since = systemClock.now()
  await bench.settle({ kind, message, delayMs })
  const again = await bench.takeOne()
  assert.ok(systemClock.now() - since >= delayMs - CLOCK_SLACK_MS, 'it came back before its delay')
  assert.deepEqual([again.id, again.body], [message.id, message.body])
  return again
}

function assertNoAttemptUsed(bench: Bench, { attempt }: Message): void {
  const most = bench.adapter.capabilities.countsDeliveries ? 2 : 1
  assert.ok(attempt >= 1 && attempt <= most, `a release left the message at attempt ${attempt}`)
}

export const SETTLEMENT_CASES = {
  async releaseBringsItBack(bench: Bench): Promise<void> {
    assertNoAttemptUsed(bench, await putBack(bench, 'release', 0))
  },

  async releaseHonoursADelay(bench: Bench): Promise<void> {
    assertNoAttemptUsed(bench, await putBack(bench, 'release', DELAY_MS))
  },

  async retryWaitsAndCountsAnAttempt(bench: Bench): Promise<void> {
    assert.equal((await putBack(bench, 'retry', DELAY_MS)).attempt, 2)
  },

  async settlesEachOfABatchItsOwnWay(bench: Bench): Promise<void> {
    await bench.push(['a', 'b', 'c', 'd'])
    const [acked, retried, released] = (await bench.take(4)) as [Message, Message, Message]
    await bench.settle(
      { kind: 'ack', message: acked },
      { kind: 'retry', message: retried, delayMs: 0 },
      { kind: 'release', message: released, delayMs: 0 },
    )
    assert.deepEqual(bodiesOf(await bench.take(2)).sort(), bodiesOf([retried, released]).sort())
    await bench.expectNothing('a message that was deleted, or is still held, came back')
  },

  async keepsAKeyInOrderThroughARetry(bench: Bench): Promise<void> {
    if (!bench.adapter.capabilities.ordered) throw new NotApplicable('The adapter does not claim order by key.')
    await bench.push(['first', 'second'], 'key')
    const first = await bench.takeOne()
    assert.deepEqual([first.body, first.key], ['first', 'key'])
    await bench.push(['other'], 'other-key')
    const other = await bench.takeOne()
    assert.equal(other.body, 'other', 'a key gave a second message while its first was held')
    await bench.settle({ kind: 'ack', message: other }, { kind: 'retry', message: first, delayMs: DELAY_MS })
    for (const body of ['first', 'second']) {
      const message = await bench.takeOne()
      assert.equal(message.body, body, 'a message overtook another of its key')
      await bench.ack(message)
    }
  },

  async storesADeadLetterAsItRemovesTheMessage(bench: Bench): Promise<void> {
    const { database, name: queue } = bench.adapter
    if (!database) throw new NotApplicable('The adapter keeps its messages in no database.')
    await bench.push(['doomed'])
    const message = await bench.takeOne()
    const letter = buildDeadLetter({ queue, message, reason: 'permanent', error: new Error('refused') })
    await bench.settle({ kind: 'dead-letter', message, letter })
    assert.equal(await database.deadLetters.count({ queue, statuses: ['dead'] }), 1)
    await bench.expectNothing('a dead letter was delivered again')
  },
} satisfies Record<string, Case>
