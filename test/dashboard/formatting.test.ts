import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { formatJson } from '../../src/http/dashboard/body-format.ts'
import { roundUp, ticksBetween } from '../../src/http/dashboard/client/overview/axes.ts'

test('any JSON, however it is spaced, is indented as JSON.stringify would', () => {
  fc.assert(
    fc.property(fc.jsonValue({ maxDepth: 6 }), fc.constantFrom('', '\t', ' \r\n'), (value, spacing) => {
      const { pieces } = formatJson(JSON.stringify(value, null, spacing))
      expect(pieces.map(({ text }) => text).join('')).toBe(JSON.stringify(value, null, 2))
    }),
    { seed: 1, numRuns: 500 },
  )
})

test('the scale holds the highest bar in its upper half, with a whole number in the middle', () => {
  fc.assert(
    fc.property(fc.integer({ min: 1, max: 1e9 }), (highest) => {
      const top = roundUp(highest)
      return top >= highest && top <= 2 * highest && top % 2 === 0
    }),
    { seed: 1 },
  )
})

test('a span from a minute to years has a few ticks, all inside it', () => {
  fc.assert(
    fc.property(fc.nat(1e6), fc.integer({ min: 0, max: 21 }), (offset, doublings) => {
      const from = Date.UTC(2026, 0) + offset * 60_000
      const ticks = ticksBetween(from, from + 2 ** doublings * 60_000)
      return ticks.length >= 2 && ticks.length <= 8 && ticks.every(({ place }) => place >= 0 && place <= 1)
    }),
    { seed: 1 },
  )
})
