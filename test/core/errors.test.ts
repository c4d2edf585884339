import { globSync, readFileSync } from 'node:fs'
import { ERROR_CODES } from 'settleq'
import { expect, test } from 'vitest'

const read = (path) => readFileSync(path, 'utf8')
const sources = globSync('src/**/*.ts', { exclude: ['**/*.generated.ts', 'src/http/dashboard/client/**'] })

test('the errors that are thrown are those that are registered', () => {
  const uses = /(?:SettleqError|super)\(\s*(?:[^'(),]+\? )?'([A-Z_]+)'(?: : '([A-Z_]+)')?/g
  const thrown = sources.flatMap((path) => [...read(path).matchAll(uses)].flatMap((match) => match.slice(1)))
  expect(new Set(thrown.filter(Boolean))).toEqual(new Set(Object.keys(ERROR_CODES)))
})

test('the errors that are registered are those that are documented', () => {
  const rows = [...read('docs/errors.md').matchAll(/^\| (E\d+) +\| `(\w+)`/gm)]
  expect(rows.map(([, code, name]) => [name, code])).toEqual(Object.entries(ERROR_CODES))
  expect(new Set(Object.values(ERROR_CODES)).size).toBe(rows.length)
})

test('the library throws no error without a code', () => {
  // The conformance suite's errors are failed assertions, which a test runner reports.
  const library = sources.filter((path) => !path.includes('conformance'))
  expect(library.filter((path) => /(?:throw |reject\()new (?:Type|Range)?Error\(/.test(read(path)))).toEqual([])
})
