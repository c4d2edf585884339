import * as fc from 'fast-check'
import { stringify } from 'lossless-json'
import { describe, expect, test } from 'vitest'
import { readRecords } from '../../src/cli/send/records.ts'

async function read(content, chunkSize = 65_536) {
  const bytes = Buffer.from(content)
  async function* chunks() {
    for (let at = 0; at < bytes.length; at += chunkSize) yield bytes.subarray(at, at + chunkSize)
  }
  const all = []
  for await (const records of readRecords({ name: 'file', chunks })) all.push(...records)
  return all
}

const values = [{ name: 'Zoë 😀', text: 'a "quoted" ] } , \\' }, { list: [1, [2], {}] }]
const [first, second] = values.map((value) => JSON.stringify(value))

describe('a file as people save it gives the same values', () => {
  test.each([
    ['JSON Lines', `${first}\n${second}\n`, [1, 2]],
    ['no last line end', `${first}\n${second}`, [1, 2]],
    ['CRLF', `${first}\r\n${second}\r\n`, [1, 2]],
    ['CR', `${first}\r${second}\r`, [1, 2]],
    ['blank lines and stray spaces', `\n \t\r\n  ${first} \n\n${second}\n\n`, [3, 5]],
    ['a BOM, and another from cat', `\uFEFF${first}\n\uFEFF${second}\n`, [1, 2]],
    ['an array', `[${first},${second}]`, [1, 1]],
    ['an array with a BOM, CRLF and a last comma', `\uFEFF\r\n[\r\n${first},\r\n${second},\r\n]\r\n`, [3, 4]],
    ['an indented array', JSON.stringify(values, null, 2), [2, 6]],
    ['the output of jq', values.map((value) => JSON.stringify(value, null, 2)).join('\n'), [1, 5]],
  ])('%s', async (_, content, lines) => {
    for (const chunkSize of [1, 7, 65_536]) {
      const records = await read(content, chunkSize)
      expect(records.map(({ value }) => value)).toEqual(values)
      expect(records.map(({ line }) => line)).toEqual(lines)
    }
  })

  test.each(['', '\n\n', '[]', '\uFEFF[ ]\n'])('%j holds nothing', async (content) => {
    expect(await read(content)).toEqual([])
  })

  test('any JSON, wherever the chunks end', async () => {
    const lists = fc.array(fc.jsonValue({ stringUnit: 'grapheme' }))
    await fc.assert(
      fc.asyncProperty(lists, fc.integer({ min: 1, max: 40 }), fc.nat(2), async (list, chunkSize, indent) => {
        const records = await read(JSON.stringify(list, null, indent), chunkSize)
        expect(records.map(({ value }) => stringify(value))).toEqual(list.map((value) => JSON.stringify(value)))
      }),
      { seed: 1, numRuns: 200 },
    )
  })
})

test.each(['12345678901234567890', '-9007199254740993', '1.10', '1.0', '1e400', '-0', '0.1234567890123456789012'])(
  'the number %s keeps its digits',
  async (number) => {
    const texts = [`{"n":${number}}`, `{"n":[${number},1]}`, `{"__proto__":${number}}`, number]
    expect((await read(texts.join('\n'))).map(({ value }) => stringify(value))).toEqual(texts)
  },
)

test.each([
  ['a syntax error', `${first}\n\n{"a":oops}\n${second}`, /^file, line 3: .*not valid JSON/],
  ['a line cut in a string', `${first}\n{"a":"cut\n${second}\n`, /^file, line 2: .*not valid JSON/],
  ['a line cut after a value', `${first}\n{"a":1\n${second}\n`, /^file, line 2: .*never closed/],
  ['two values on a line', `${first}\n${first}${second}`, /^file, line 2: /],
  ['a missing comma', `[\n${first},\n${first}\n${second}]`, /^file, line 3: /],
  ['an array cut short', `[\n${first},\n${second}`, /^file, line 3: the array is never closed/],
  ['two arrays', `[${first}]\n[${second}]`, /^file, line 2: there is more after the array/],
  ['Latin-1', Buffer.from('{"a":1}\n{"a":"Zoë"}', 'latin1'), /^file, line 2: .*Save the file as UTF-8/],
  ['UTF-16', Buffer.from(`\uFEFF${second}\r\n`, 'utf16le'), /^file, line 1: .*Save the file as UTF-8/],
  ['a value with no end', `{"a":"${'x'.repeat(17 * 2 ** 20)}`, /^file, line 1: .*over 16 MiB/],
  ['nesting past the stack', `{"a":${'['.repeat(50_000)}1.50${']'.repeat(50_000)}}`, /^file, line 1: /],
])('%s is named by its line', async (_, content, message) => {
  await expect(read(content)).rejects.toThrow(message)
})
