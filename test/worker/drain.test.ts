import * as fc from 'fast-check'
import { ConsumerError } from 'settleq'
import { expect, test, vi } from 'vitest'
import { event, setUp } from './stand-ins.ts'

const refuse = () => ConsumerError.permanent('no such account')
const encode = (value) => new TextEncoder().encode(JSON.stringify(value))
const rowsOf = async (worker) => (await (await worker.request('/internal/dead-letters')).json()).dead_letters

// As the first release writes it. Never change this: DLQs hold such messages across upgrades.
const LETTER = {
  queue: 'events',
  message_id: '7f3c',
  topic: 'job',
  event_id: 'e1',
  key: null,
  consumer: 'jobs',
  attributes: null,
  body: '{"event_id":"e1","topic":"job"}',
  body_encoding: 'utf8',
  content_type: 'text',
  reason: 'permanent',
  attempts: 1,
  error: 'no such account',
  error_detail: { name: 'ConsumerError', message: 'no such account', cause: { name: 'Error', message: '', code: '4' } },
  fingerprint: '0123456789abcdef',
  body_hash: '0123456789abcdef0123456789abcdef',
  trace_id: null,
}
const VERSION_1 = { settleq: 'dead-letter', version: 1, letter: encode(LETTER) }

test('a version 1 wrapper opens, and makes one row however often it comes', async () => {
  const worker = setUp()
  expect(await worker.drain([VERSION_1, VERSION_1])).toEqual(['ack', 'ack'])
  expect(await worker.drain([VERSION_1])).toEqual(['ack'])
  expect(await rowsOf(worker)).toMatchObject([LETTER])
})

test('a bare body is recorded as moved by the broker, and reported', async () => {
  const onDeadLetter = vi.fn()
  const worker = setUp({ onDeadLetter })
  const body = event({ event_id: 'moved' })
  expect(await worker.drain([body, body])).toEqual(['ack', 'ack'])
  const row = { queue: 'events', reason: 'broker', attempts: null, event_id: 'moved', topic: 'job', body }
  expect(await rowsOf(worker)).toMatchObject([row, row])
  expect(onDeadLetter).toHaveBeenCalledTimes(2)
})

test.each([
  ['the letter as text', JSON.stringify(LETTER)],
  ['the letter as bytes', encode(LETTER)],
  ['the wrapper through JSON', JSON.parse(JSON.stringify(VERSION_1))],
  ['the wrapper as text', JSON.stringify({ ...VERSION_1, letter: LETTER })],
  ['the wrapper with an object inside', { ...VERSION_1, letter: LETTER }],
  ['the wrapper with a string inside', { ...VERSION_1, letter: JSON.stringify(LETTER) }],
  ['the wrapper with an array inside', { ...VERSION_1, letter: [...VERSION_1.letter] }],
])('%s forges nothing, and is kept for an exact replay', async (_, body) => {
  const worker = setUp()
  await worker.drain([VERSION_1])
  expect(await worker.drain([body])).toEqual(['ack'])
  expect((await rowsOf(worker)).map(({ reason }) => reason).sort()).toEqual(['broker', 'permanent'])
  await worker.request('/internal/dead-letters/replay', { filter: { reason: 'broker' } })
  expect(worker.events.bodies()).toEqual([body])
})

test.each([
  ['of another version', { ...VERSION_1, version: 2 }],
  ['cut short', { ...VERSION_1, letter: VERSION_1.letter.slice(0, 50) }],
  ['with a NUL', { ...VERSION_1, letter: encode({ ...LETTER, error: 'a\0b' }) }],
  ['with an unknown reason', { ...VERSION_1, letter: encode({ ...LETTER, reason: 'bored' }) }],
  ['with an id too long for an index', { ...VERSION_1, letter: encode({ ...LETTER, message_id: 'x'.repeat(5_000) }) }],
])('a wrapper %s is kept whole, and does not hold up its neighbour', async (_, body) => {
  const worker = setUp()
  expect(await worker.drain([body, VERSION_1])).toEqual(['ack', 'ack'])
  const [odd, sound] = worker.store.rows
  expect([odd.reason, sound.reason]).toEqual(['broker', 'permanent'])
  expect(JSON.parse(odd.body)).toEqual({ ...body, letter: { Uint8Array: [...body.letter] } })
})

test('every letter comes out of the DLQ as it went in', async () => {
  const odd = fc.string({
    unit: fc.constantFrom('a', '"', '\0', '\ud800', '😀', '\ufeff'),
    minLength: 1,
    size: 'large',
  })
  const body = fc.oneof(
    odd,
    fc.uint8Array(),
    fc.anything({ withBigInt: true, withMap: true }),
    odd.map((text) => event({ event_id: text, topic: text, key: text })),
  )
  const property = fc.asyncProperty(body, odd, async (sent, words) => {
    const letters = []
    const handle = () => ConsumerError.permanent(words, { code: words, cause: new AggregateError([words]) })
    const worker = setUp({ handle, consumer: { topic: '*' }, onDeadLetter: (letter) => letters.push(letter) })
    await worker.deliver([sent])
    await worker.drain()
    expect(letters).toHaveLength(1)
    expect(worker.store.rows).toEqual(letters)
  })
  await fc.assert(property, { seed: 7, numRuns: 100 })
})

test('while the store is down nothing is acked, and the retries outlast 14 days', async () => {
  const worker = setUp({ handle: refuse })
  await worker.deliver([event()])
  worker.store.down = true
  const delays = []
  for (let attempts = 1; attempts <= 100; attempts++) {
    const [mark] = await worker.drain(undefined, { attempts })
    delays.push(Number(/^retry (\d+)$/.exec(mark)[1]))
  }
  expect(delays[0]).toBeLessThan(5)
  expect(Math.max(...delays)).toBeLessThanOrEqual(86_400)
  expect(delays.reduce((sum, delay) => sum + delay)).toBeGreaterThan(14 * 86_400)
  worker.store.down = false
  expect(await worker.drain(undefined, { attempts: 101 })).toEqual(['ack'])
  expect(worker.store.rows).toHaveLength(1)
})
