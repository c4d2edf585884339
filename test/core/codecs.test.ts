import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { restoreBody, storeBody } from '../../src/core/body.ts'
import { splitBatches } from '../../src/core/split.ts'
import { envelope, json, onestep, text } from '../../src/index.ts'

const seeded = { seed: 2, numRuns: 300 }
const codeUnits = fc.integer({ min: 0, max: 0xffff }).map((unit) => String.fromCharCode(unit))
const anyText = fc.string({ unit: fc.oneof(codeUnits, fc.constantFrom('\0', '\uFEFF', '\uFFFF', '\uD83D', 'a')) })
const names = anyText.filter(Boolean)
const jsonValues = fc.jsonValue().map((value) => JSON.parse(JSON.stringify(value)))
const decode = (codec, body) => codec.decode({ id: 'm1', body, attempt: 1 }, 'jobs')
const bytes = (body) => new TextEncoder().encode(body)

test('an envelope survives as text, as bytes and as an object, with its other fields', () => {
  const events = fc.record(
    { event_id: names, topic: names, payload: jsonValues, extra: anyText },
    { noNullPrototype: true },
  )
  const property = fc.property(events, (event) => {
    const body = envelope().encode(event)
    expect(body).not.toMatch(/[\uFFFE\uFFFF]/)
    for (const form of [body, bytes(body), bytes(`\uFEFF${body}`), event])
      expect(decode(envelope(), form)).toEqual(event)
  })
  fc.assert(property, seeded)
})

test('any other body is refused as undecodable', () => {
  const property = fc.property(fc.oneof(anyText, fc.uint8Array(), jsonValues, fc.json()), (body) => {
    expect(() => decode(envelope(), body)).toThrow(expect.objectContaining({ code: 'E2001' }))
  })
  fc.assert(property, seeded)
})

test.each([
  ['{"event_id":"e","topic":', 'not valid JSON'],
  ['[]', 'not a JSON object'],
  ['{"event_id":"","topic":"t"}', 'event_id'],
  ['{"event_id":"e"}', 'topic'],
  ['{"event_id":"e","topic":"t","key":5}', 'key'],
  ['{"event_id":"e","topic":"t","meta":[]}', 'meta'],
  [new Uint8Array([0xff]), 'not UTF-8'],
])('%s is refused with its cause', (body, cause) => expect(() => decode(envelope(), body)).toThrow(cause))

test('payload codecs round-trip, named by the queue and the message id', () => {
  const property = fc.property(jsonValues, anyText, (value, words) => {
    for (const [codec, payload] of [
      [json(), value],
      [onestep(), value],
      [text(), words],
    ]) {
      const event = decode(codec, codec.encode({ event_id: 'x', topic: 'x', payload }))
      expect([event.event_id, event.topic, event.payload]).toEqual(['m1', 'jobs', payload])
    }
  })
  fc.assert(property, seeded)
})

test('json takes its fields from the payload', () => {
  const codec = json({ topic: 'orders', eventId: (order) => order.id, key: (order) => order.user })
  expect(decode(codec, '{"id":7,"user":"u"}')).toMatchObject({ event_id: '7', topic: 'orders', key: 'u' })
  expect(() => decode(codec, '{"id":{}}')).toThrow('eventId')
})

test('onestep keeps meta and attempts, and takes anything else as the payload', () => {
  const wrapped = decode(onestep(), '{"body":{"a":1},"meta":{"t":"x"},"attempts":2}')
  expect(wrapped).toMatchObject({ payload: { a: 1 }, meta: { t: 'x' }, attempts: 2 })
  expect(decode(onestep(), '{"a":1}').payload).toEqual({ a: 1 })
  expect(decode(onestep(), 'plain words').payload).toBe('plain words')
})

test('a stored body fits a text column and comes back exactly', () => {
  const property = fc.property(fc.oneof(anyText, anyText.map(bytes), fc.uint8Array(), jsonValues), (body) => {
    const stored = storeBody(body)
    expect(stored.body.isWellFormed() && !stored.body.includes('\0')).toBe(true)
    expect(restoreBody(stored)).toEqual(body)
  })
  fc.assert(property, seeded)
})

test('a body that JSON cannot hold is readable, and is not replayed as something else', () => {
  const body = { big: 10n, map: new Map([['a', 1]]) }
  body.self = body
  const stored = storeBody(body)
  expect(JSON.parse(stored.body)).toEqual({ big: '10n', map: { Map: [['a', 1]] }, self: '[Circular]' })
  expect(() => restoreBody(stored)).toThrow(expect.objectContaining({ code: 'E5005' }))
  expect(storeBody({ at: new Date(0) }).content_type).toBe('v8')
})

test('shared references cannot unfold into a huge row', () => {
  let body = ['leaf']
  for (let level = 0; level < 28; level++) body = [body, body]
  expect(storeBody(body).body.length).toBeLessThan(3_000_000)
})

test('batches keep order and stay within both limits', () => {
  const property = fc.property(fc.array(fc.nat(100)), (sizes) => {
    const batches = splitBatches(sizes, { maxCount: 3, maxBytes: 100, sizeOf: (size) => size })
    expect(batches.flat()).toEqual(sizes)
    for (const batch of batches) {
      expect(batch.length).toBeLessThanOrEqual(3)
      expect(batch.reduce((sum, size) => sum + size)).toBeLessThanOrEqual(100)
    }
  })
  fc.assert(property, seeded)
})
