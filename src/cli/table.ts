import { cleanText } from '../core/text.ts'
import { numeral, oneLine } from './terminal.ts'

type Cell = string | number | null | undefined

const GAP = '  '
const WIDEST_CELL = 48
const NARROWEST_LAST_CELL = 40

/** Numbers line up on the right. The last column takes the rest of the terminal, and is whole in a pipe. */
export function table<Row>(rows: readonly Row[], columns: Record<string, (row: Row) => Cell>): string {
  let room = process.stdout.isTTY ? process.stdout.columns : Number.POSITIVE_INFINITY
  const laidOut = Object.entries(columns).map(([title, read], index, all) => {
    const cells = rows.map(read)
    const limit = index === all.length - 1 ? Math.max(room, NARROWEST_LAST_CELL) : WIDEST_CELL
    const texts = [title, ...cells.map((cell) => cleanText(show(cell), limit))]
    const width = Math.max(...texts.map((text) => text.length))
    room -= width + GAP.length
    const numeric = cells.some((cell) => typeof cell === 'number')
    return texts.map((text) => (numeric ? text.padStart(width) : text.padEnd(width)))
  })
  const line = (index: number): string => laidOut.map((column) => column[index]).join(GAP)
  return Array.from({ length: rows.length + 1 }, (_, index) => line(index).trimEnd()).join('\n')
}

function show(cell: Cell): string {
  if (cell == null) return '-'
  return typeof cell === 'number' ? numeral(cell) : oneLine(cell)
}
