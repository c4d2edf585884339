import * as fc from 'fast-check'
import { stringify } from 'lossless-json'
import { expect, test } from 'vitest'
import { parseExactJson } from '../../src/http/exact-json.ts'

test('numbers keep their digits, and text that looks like one stays text', () => {
  const numbers = fc.constantFrom('1.10', '-0', '1E400', '12345678901234567890', '0.1', '7', '-1e-7', '1e+2')
  const texts = fc.string({ unit: fc.constantFrom('"', '\\', '1.0', ',', '\n') }).map((text) => JSON.stringify(text))
  const property = fc.property(fc.array(fc.oneof(numbers, texts)), (members) => {
    const json = `{"1.0":[${members.join()}]}`
    expect(stringify(parseExactJson(json))).toBe(json)
  })
  fc.assert(property, { seed: 1 })
})

test('the longest string of escapes that a request can hold is read', () => {
  const json = `[1.0,${JSON.stringify('\n'.repeat(4_190_000))}]`
  expect(stringify(parseExactJson(json)) === json).toBe(true)
})
