import type { DeadLetter } from '../../http/api.ts'
import { withApi } from '../api.ts'
import { counted, print, say, withProgress } from '../terminal.ts'
import { type FilterOptions, filterOf } from './filter.ts'
import { pages } from './list.ts'

const CSV_COLUMNS = [
  'id',
  'received_at',
  'status',
  'queue',
  'topic',
  'event_id',
  'key',
  'consumer',
  'reason',
  'attempts',
  'fingerprint',
  'error',
  'body_encoding',
  'body',
] as const

// What a spreadsheet would run as a formula, and a number so long that it would round it.
const NOT_TAKEN_AS_TEXT = /^\s*[=+\-@＝＋－＠]|^\d{16,}$/

const FORMATS = {
  jsonl: { header: '', row: (letter: DeadLetter): string => JSON.stringify(letter) },
  // Without the BOM, Excel reads UTF-8 as the local code page.
  csv: {
    header: `\uFEFF${CSV_COLUMNS.join(',')}\n`,
    row: (letter: DeadLetter): string => CSV_COLUMNS.map((column) => csvCell(String(letter[column] ?? ''))).join(','),
  },
}

export async function exportLetters(options: FilterOptions & { format: keyof typeof FORMATS }): Promise<void> {
  const { header, row } = FORMATS[options.format]
  let count = 0
  await withApi(options, (api) =>
    withProgress(async (show) => {
      let text = header
      for await (const { dead_letters } of pages(api, filterOf(options))) {
        for (const letter of dead_letters) text += `${row(letter)}\n`
        await print(text, '')
        text = ''
        count += dead_letters.length
        if (!process.stdout.isTTY) show(`Exported ${counted(count, 'letter')}`)
      }
    }),
  )
  await say(`Exported ${counted(count, 'letter')}.`)
}

function csvCell(text: string): string {
  const guarded = NOT_TAKEN_AS_TEXT.test(text) ? `'${text}` : text
  // Where the list separator is a semicolon, a spreadsheet ignores these quotes and starts a cell at each one.
  return `"${guarded.replace(/(?<=[;\t\n])(?=[ "]{0,99}[=+\-@])/g, "'").replaceAll('"', '""')}"`
}
