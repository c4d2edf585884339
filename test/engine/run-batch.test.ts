import { expect, test } from 'vitest'
import { assemble } from '../../src/core/application.ts'
import { sleep } from '../../src/core/clock.ts'
import { runBatch } from '../../src/engine/run-batch.ts'
import { VirtualClock } from '../../src/testing/virtual-clock.ts'

test('a spent budget blames only a handler that had half of it', async () => {
  const clock = new VirtualClock()
  const consumers = [{ name: 'all', topic: '*', handle: ({ payload }) => sleep(clock, payload) }]
  const queues = [{ name: 'q', kind: 'cloudflare', options: {} }]
  const [{ pipeline }] = assemble({ consumers, retry: { maxAttempts: 1 } }, { clock, queues }).queues
  const messages = [2_000, 900, 900, 900].map((payload, n) => ({
    id: `m${n}`,
    attempt: 1,
    body: { event_id: 'e', topic: 't', payload },
  }))
  const batch = runBatch(messages, { processor: pipeline, clock, concurrency: 2, budgetMs: 1_000 })
  await clock.advance(1_000)
  expect((await batch).map(({ settlement }) => settlement.kind)).toEqual(['dead-letter', 'ack', 'release', 'release'])
})
