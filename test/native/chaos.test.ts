import { expect, test } from 'vitest'
import { audit } from '../../chaos/audit.ts'
import { runChaos } from '../../chaos/run.ts'

test('a short chaos run breaks no promise', { timeout: 240_000 }, async () => {
  const report = await runChaos({ seed: 1, messages: 6000, faults: 5 })
  expect(report.violations).toEqual([])
  expect(report.accepted).toBeGreaterThanOrEqual(6000)
  expect(Object.keys(report.faults)).toHaveLength(5)
  expect(Object.keys(report.deadLetters)).toEqual(expect.arrayContaining(['permanent', 'exhausted', 'undecodable']))
})

const ledgerOf = (text) =>
  text.split(', ').map((line) => ({ step: line.split(' ')[0], id: line.split(' ')[1] ?? '', pid: 1 }))
const letter = { id: 'bad', reason: 'permanent', error: 'refused' }
const sound = {
  sent: [
    { id: 'a', key: 'k', accepted: true },
    { id: 'b', key: 'k', accepted: true, transfer: { from: 0, to: 1, amount: 5 } },
    { id: 'bad', doom: 'permanent', accepted: true },
    { id: 'unsure', accepted: false },
  ],
  ledger: ledgerOf('start a, done a, start a, done a, start b, done b'),
  letters: [letter],
  balances: [-5, 5],
}

test.each([
  [{}, []],
  [{ letters: [] }, ['bad was lost']],
  [{ ledger: ledgerOf('start a, done a, start b') }, ['b was lost']],
  [{ letters: [letter, letter] }, ['bad has 2 dead letters']],
  [{ letters: [letter, { ...letter, id: 'a' }] }, ['a (healthy) is a dead letter with reason permanent: refused']],
  [{ ledger: ledgerOf('start a, start b, done a, done b') }, ['b overtook a']],
  [{ ledger: ledgerOf('start a, done a, start b, done b, start a') }, ['a ran after a later event of its key']],
  [{ ledger: ledgerOf('start a, done a, start b, done b, thaw, start a') }, []],
  [{ ledger: ledgerOf('thaw, start a, done a, start b, done b, start a') }, ['a ran after a later event of its key']],
  [{ letters: [letter, { ...letter, id: 'ghost' }] }, ['ghost is a dead letter, and was never sent']],
  [{ balances: [-10, 5] }, ['account 0 holds -10, not -5']],
])('the audit finds fault %#', (change, violations) => {
  expect(audit({ ...sound, ...change })).toEqual(violations)
})
