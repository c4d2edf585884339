import { json } from 'settleq'
import { createProducer } from 'settleq/worker'
import { expect, test } from 'vitest'
import { fakeBinding } from './stand-ins.ts'

const events = (count, payload) => Array.from({ length: count }, (_, i) => ({ event_id: `${i}`, topic: 'a', payload }))
const idsIn = (binding) => binding.bodies().map((body) => Number(JSON.parse(body).event_id))
const upTo = (count) => Array.from({ length: count }, (_, i) => i)
const ascending = (a, b) => a - b

test('JSON goes as text, with the delay rounded up', async () => {
  const binding = fakeBinding()
  const { event_id } = await createProducer(binding).send({ topic: 'a', payload: 1 }, { delay: '1001ms' })
  expect(binding.stored).toMatchObject([{ contentType: 'text', delaySeconds: 2 }])
  expect(JSON.parse(binding.bodies()[0])).toMatchObject({ event_id, topic: 'a', payload: 1 })
})

test('a codec decides the body', async () => {
  const binding = fakeBinding()
  await createProducer(binding, { codec: json() }).send({ topic: 'a', payload: { n: 1 } })
  expect(binding.bodies()).toEqual(['{"n":1}'])
})

test.each([
  ['by count', 'x', 3],
  ['by bytes', '€'.repeat(3_333), 10],
])('250 events are split %s, with no refused call', async (_, payload, calls) => {
  const binding = fakeBinding()
  await createProducer(binding).sendBatch(events(250, payload))
  expect(idsIn(binding).sort(ascending)).toEqual(upTo(250))
  expect(binding.calls).toBe(calls)
})

test.each([
  ['a body over the limit', [...events(1, 'x'), ...events(1, '€'.repeat(42_700))], {}, 'E1002', /index 1.*127800/],
  ['a delay over a day', events(1), { delay: '25h' }, 'E1002', /24 hours/],
  ['unique', events(1), { unique: true }, 'E0003', /unique/],
  ['tx', events(1), { tx: { query() {} } }, 'E0003', /tx/],
  ['another queue', events(1), { queue: 'mail' }, 'E1005', /"mail"/],
])('%s is refused before anything is sent', async (_, batch, options, code, why) => {
  const binding = fakeBinding()
  const sending = createProducer(binding).sendBatch(batch, options)
  await expect(sending).rejects.toMatchObject({ code, message: expect.stringMatching(why) })
  expect(binding.calls).toBe(0)
})

test('a missing binding is named at once', () => {
  expect(() => createProducer(undefined)).toThrow(/queues.producers/)
})

test('a batch that Cloudflare finds too large is split further', async () => {
  const binding = fakeBinding(({ length }) => length > 30 && Promise.reject(new Error('Batch too large (10205)')))
  await createProducer(binding).sendBatch(events(100))
  expect(idsIn(binding)).toEqual(upTo(100))
})

test('a refused message fails alone, and for good', async () => {
  const guilty = ({ body }) => JSON.parse(body).event_id === '6'
  const binding = fakeBinding((messages) => messages.some(guilty) && Promise.reject(new Error('Too large (10204)')))
  const sending = createProducer(binding).sendBatch(events(10))
  await expect(sending).rejects.toMatchObject({ failed: [{ index: 6, error: { kind: 'permanent', code: '10204' } }] })
  expect(idsIn(binding)).toEqual([0, 1, 2, 3, 4, 5, 7, 8, 9])
})

test.each(['Overloaded (10250)', 'No such queue (10104)', 'Internal error (15000)', 'Payload Too Large'])(
  '"%s" is transient, and fails only the call that met it',
  async (message) => {
    const binding = fakeBinding(({ length }) => length === 2 && Promise.reject(new Error(message)))
    const failed = [100, 101].map((index) => ({ index, error: { kind: 'transient', message } }))
    await expect(createProducer(binding).sendBatch(events(102))).rejects.toMatchObject({ code: 'E1003', failed })
    expect([binding.calls, binding.stored.length]).toEqual([2, 100])
  },
)
