import { expect, test } from 'vitest'
import { Schedule } from '../../src/postgres/queue/schedule.ts'

const IDLE = { now: 5_000, drained: true, reached: null, nextDue: null, nextExpiry: null, wasIdle: true, took: 1 }

function after(report, during = () => {}) {
  const schedule = new Schedule()
  expect(schedule.begin(0)).toBeNull()
  during(schedule)
  schedule.end({ ...IDLE, ...report }, true, 0)
  return schedule
}

test.each([
  ['nothing', {}, 1_000],
  ['more waiting', { drained: false, reached: 4_000 }, 0],
  ['senders that did not know to notify', { wasIdle: null }, 50],
  ['a delayed message', { nextDue: { at: 5_300, inMs: 300 } }, 300],
  ['a lease about to end', { nextExpiry: { at: 5_400, inMs: 400 } }, 400],
])('after a claim that saw %s', (_, report, claimAt) => {
  expect(after(report).claimAt).toBe(claimAt)
})

test('a notification during a claim brings on the next, from before its message', () => {
  const schedule = after({}, (claiming) => claiming.expect({ at: 100, inMs: 0 }, 0))
  expect([schedule.claimAt, schedule.begin(0)]).toEqual([0, 99])
})

test('claims use the cursor between sweeps, and slow sweeps come less often', () => {
  const backlog = { drained: false, reached: 4_000 }
  expect([after(backlog).begin(999), after(backlog).begin(1_000)]).toEqual([3_950, null])
  expect([after({ ...backlog, took: 200 }).begin(3_999), after({ ...backlog, took: 200 }).begin(4_000)]).toEqual([
    3_950,
    null,
  ])
})
