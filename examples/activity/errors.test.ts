import { createTestQueue } from 'settleq/testing'
import { expect, test } from 'vitest'
import { activity, toActivity } from './consumer.ts'
import { BackendError, classify, Invalid, NotFound } from './errors.ts'
import { memoryStore, sqlStore } from './store.ts'

const event = (payload, event_id = 'e1') => ({ event_id, topic: 'issue.opened', payload })
const row = toActivity(event({ project_id: 7 }))

test.each([
  ['the memory store', memoryStore(0)],
  ['a SQL store', sqlStore(() => Promise.reject(new Error('connection refused')))],
])('a database error from %s is transient', async (_, store) => {
  const error = await store.add(row).catch((thrown) => thrown)
  expect(error).toMatchObject({ name: 'BackendError', code: 'database' })
  expect(classify(error)).toBe('transient')
})

test.each(['queue', 'blob'])('a %s error is transient', (backend) => {
  expect(classify(new BackendError(backend, new Error('down')))).toBe('transient')
})

test('NotFound is permanent', () => {
  expect(classify(new NotFound('No such project.'))).toBe('permanent')
})

test.each([undefined, null, 'text', {}, { project_id: null }, { project_id: '' }, { project_id: {} }])(
  'the payload %j has no project_id, which is permanent',
  async (payload) => {
    const error = await activity.handle(event(payload), { deps: { store: memoryStore() } }).catch((thrown) => thrown)
    expect(error).toBeInstanceOf(Invalid)
    expect(classify(error)).toBe('permanent')
  },
)

test('under the production policy, only the transient failure is retried', async () => {
  const queue = createTestQueue({ consumers: [activity], deps: { store: memoryStore(0) } })
  await queue.sendBatch([event({}, 'invalid'), event({ project_id: 7 }, 'store-down')])
  await queue.settle()
  expect(queue.deadLetters).toMatchObject([
    { event_id: 'invalid', reason: 'permanent', attempts: 1 },
    { event_id: 'store-down', reason: 'exhausted', attempts: 4 },
  ])
})
