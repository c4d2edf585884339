import * as fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { classify } from '../../src/core/classify.ts'
import { durationOption } from '../../src/core/options.ts'
import { backoff, DEFAULT_POLICY, decide, HANDLED, retryPolicy } from '../../src/core/policy.ts'
import { ConsumerError } from '../../src/index.ts'

const seeded = { seed: 1, numRuns: 500 }
const policies = fc.record({
  maxAttempts: fc.integer({ min: 1, max: 2000 }),
  delayMs: fc.nat(600_000),
  factor: fc.double({ min: 1, max: 100, noNaN: true }),
  maxDelayMs: fc.nat(86_400_000),
})
const attempts = fc.integer({ min: 1, max: 3000 })
const chances = fc.double({ min: 0, max: 1, noNaN: true })
const transient = { kind: 'transient', reason: 'exhausted', error: null }

describe('decide', () => {
  test('only a handled message is acked, and only a failure is dead-lettered', () => {
    const property = fc.property(policies, attempts, chances, (policy, attempt, chance) => {
      const verdict = (outcome) => decide(outcome, attempt, policy, chance)
      expect(verdict(HANDLED)).toEqual({ kind: 'ack' })
      expect(verdict({ kind: 'postponed', delayMs: 7 })).toEqual({ kind: 'release', delayMs: 7 })
      expect(verdict({ kind: 'permanent', reason: 'undecodable' })).toEqual({
        kind: 'dead-letter',
        reason: 'undecodable',
      })
      expect(verdict(transient).kind).toBe(attempt < policy.maxAttempts ? 'retry' : 'dead-letter')
    })
    fc.assert(property, seeded)
  })

  test('backoff is capped, never shrinks, and is only lengthened by jitter', () => {
    const property = fc.property(policies, attempts, chances, (policy, attempt, chance) => {
      const plain = backoff(attempt, policy, 0)
      expect(backoff(attempt, policy, chance)).toBeLessThanOrEqual(policy.maxDelayMs)
      expect(backoff(attempt, policy, chance)).toBeGreaterThanOrEqual(plain)
      expect(backoff(attempt + 1, policy, 0)).toBeGreaterThanOrEqual(plain)
    })
    fc.assert(property, seeded)
  })

  test.each([
    [1, 5_000],
    [2, 40_000],
    [3, 320_000],
    [31, 3_600_000],
    [1_100, 3_600_000],
  ])('the default wait after attempt %i is %i ms', (attempt, ms) => {
    expect(backoff(attempt, DEFAULT_POLICY, 0)).toBe(ms)
  })

  test.each([
    ['30s', 30_000],
    ['2h', 7_200_000],
    [Number.NaN, 5_000],
    [-1, 5_000],
    ['soon', 5_000],
    ['1 year', 86_400_000],
  ])('a retryAfter of %s waits %i ms', (retryAfter, delayMs) => {
    const outcome = classify(ConsumerError.transient('later', { retryAfter }))
    expect(decide(outcome, 1, DEFAULT_POLICY, 0)).toEqual({ kind: 'retry', delayMs })
  })
})

describe('classify', () => {
  test('knows a ConsumerError from another copy of the package', () => {
    const foreign = Object.assign(new Error('no'), { kind: 'permanent', [Symbol.for('settleq.consumer-error')]: true })
    expect(classify(foreign).kind).toBe('permanent')
    expect(classify(Object.assign(new Error('no'), { kind: 'permanent' })).kind).toBe('transient')
  })

  test("follows the consumer's rules, and a rule that throws keeps the message", () => {
    expect(classify(new RangeError('x'), () => 'permanent').kind).toBe('permanent')
    expect(classify(null, (error) => error.kind).kind).toBe('transient')
  })
})

describe('options', () => {
  test.each([
    ['30s', 30_000],
    ['2m 30s', 150_000],
    ['1.5 hours', 5_400_000],
    ['250ms', 250],
    [40, 40],
  ])('%s is %i ms', (value, ms) => expect(durationOption('wait', value)).toBe(ms))

  test.each(['', '5', '6M', 'soon', '5 mimutes 3s', '-5s', '1,5s', Number.POSITIVE_INFINITY, null])(
    '%j is no duration',
    (value) => {
      expect(() => durationOption('wait', value)).toThrow(/^wait must be a duration/)
    },
  )

  test.each([
    [{ maxAttempts: 0 }, 'retry.maxAttempts'],
    [{ factor: 0.5 }, 'retry.factor'],
    [{ delay: 'x' }, 'retry.delay'],
    [{ attempts: 10 }, 'but has attempts'],
    [10, 'retry must be an object'],
  ])('%j names its field', (options, field) => expect(() => retryPolicy(options)).toThrow(field))

  test('a first delay above the default cap is kept', () => {
    expect(backoff(1, retryPolicy({ delay: '2h' }), 0)).toBe(7_200_000)
  })
})
