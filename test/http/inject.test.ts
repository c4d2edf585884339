import { expect, test } from 'vitest'
import { MemoryQueue } from '../../src/memory/queue.ts'
import { serve } from './client.ts'

const INJECT = '/internal/inject-event'
const RAW = '/internal/probes/queue-raw'

test('events go to the queue named, with their ids filled in and their digits kept', async () => {
  const { post, events, mail } = serve()
  const payload =
    '{"big":12345678901234567890,"round":1000000000000000000000,"price":10.50,"fine":0.12345678901234567890123,"__proto__":{"a":1}}'
  const { status, body } = await post(
    `${INJECT}?queue=mail&delay=2s`,
    `\uFEFF[{"topic":"a","payload":${payload}},\r\n{"topic":"b","event_id":"e"}]`,
  )
  expect([status, body]).toEqual([202, { event_ids: [expect.any(String), 'e'] }])
  expect(mail.sent[0]).toMatchObject({ body: expect.stringContaining(payload), delayMs: 2000 })
  await post(INJECT, { topic: 'c' })
  expect(events.sent).toHaveLength(1)
})

test('unique reports the events that were already waiting', async () => {
  const { post } = serve({ queues: [new MemoryQueue()] })
  const send = async () => (await post(`${INJECT}?unique=true`, { topic: 'a', event_id: 'e' })).body.duplicates
  expect([await send(), await send()]).toEqual([[], ['e']])
})

test.each([
  ['', '{"topic":', 400, /not JSON/],
  ['', new Uint8Array([255]), 400, /not UTF-8/],
  ['', '[{"topic":"a"},{"payload":1}]', 400, /index 1.*topic/],
  ['', '[[{"topic":"a"}]]', 400, /not a JSON object/],
  ['', '[]', 400, /no events/],
  ['', `{"topic":"a","payload":${'['.repeat(50_000)}${']'.repeat(50_000)}}`, 400, /cannot be encoded/],
  ['', `{"topic":"a","payload":${'['.repeat(50_000)}1.0${']'.repeat(50_000)}}`, 400, /nested too deeply/],
  ['?queue=nope', '{"topic":"a"}', 400, /no queue "nope"/],
  ['?delay=soon', '{"topic":"a"}', 400, /delay must be a duration/],
  ['?unique=true', '{"topic":"a"}', 400, /cannot send with unique/],
  ['', '{"topic":"banned"}', 400, /a banned word/],
  ['', `[{"topic":"a"},{"topic":"a","payload":"${'é'.repeat(600)}"}]`, 413, /index 1.*1000 bytes/],
  ['', JSON.stringify(Array(10_001).fill({ topic: 'a' })), 413, /10000 events/],
  ['', ' '.repeat(9_000_000), 413, /at most 8388608 bytes/],
])('bad input %# sends nothing', async (query, body, status, message) => {
  const { post, events } = serve()
  events.refusal = ({ body }) =>
    Buffer.byteLength(body) > 1000 ? 'over 1000 bytes' : body.includes('banned') ? 'a banned word' : undefined
  expect(await post(INJECT + query, body)).toMatchObject({
    status,
    body: { error: { message: expect.stringMatching(message) } },
  })
  expect(events.sent).toEqual([])
})

test('a batch that is stored in part says which events were not', async () => {
  const { post, events } = serve()
  events.send = async () => [{ ok: true }, { ok: false, error: new Error('throttled') }]
  const { status, body } = await post(INJECT, [{ topic: 'a' }, { topic: 'a', event_id: 'e' }])
  expect([status, body.error.failed]).toEqual([503, [{ index: 1, event_id: 'e' }]])
})

test('raw bodies reach the queue untouched', async () => {
  const { post, mail } = serve()
  const bodies = ['\uFEFF{"cut\0', new Uint8Array([255, 0]), '']
  for (const body of bodies) expect((await post(`${RAW}?queue=mail`, body)).status).toBe(202)
  expect(mail.sent.map(({ body }) => body)).toEqual(bodies)

  mail.refusal = ({ body }) => (body.length > 3 ? 'too long' : undefined)
  expect((await post(`${RAW}?queue=mail`, 'abcd')).status).toBe(413)
  mail.send = () => Promise.reject(new Error('down'))
  expect((await post(`${RAW}?queue=mail`, 'a')).status).toBe(503)
})
