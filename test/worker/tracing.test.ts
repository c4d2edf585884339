import { expect, onTestFinished, test } from 'vitest'
import { startWorker } from '../support/workerd.ts'

test('one trace spans the producer, each attempt and the dead letter, in workerd', async () => {
  const edit = (config) => Object.assign(config, { main: 'test/worker/fixtures/traced.ts' })
  const worker = await startWorker({ store: 'memory', vars: { ADMIN_TOKEN: 'secret' }, batchTimeout: 0, edit })
  onTestFinished(worker.stop)
  await worker.call('/order')
  const letters = async () => (await worker.call('/internal/dead-letters')).dead_letters
  await expect.poll(letters).toHaveLength(1)

  const spans = await worker.call('/spans')
  const named = (name) => spans.filter((span) => span.name.startsWith(name))
  const [{ traceId, spanId }] = named('send')
  expect(named('process')).toMatchObject(Array(2).fill({ traceId, parent: spanId }))
  expect(named('charge')).toMatchObject(named('process').map((attempt) => ({ traceId, parent: attempt.spanId })))
  expect(await letters()).toMatchObject([{ trace_id: traceId }])
})
