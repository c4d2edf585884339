import { SEARCHED_FIELDS, searchFor } from '../core/triage/search.ts'
import { EXACT_FIELDS } from '../core/triage/selection.ts'
import type { LetterPage, LetterSelection } from '../ports/index.ts'
import type { Dialect, SqlValue } from './dialect.ts'

/** Collects the parameters of one statement while its text is put together. */
export class Statement {
  readonly values: SqlValue[] = []
  readonly #dialect: Dialect

  constructor(dialect: Dialect) {
    this.#dialect = dialect
  }

  /** Equal values share a parameter, since D1 takes only 100. */
  bind(value: SqlValue): string {
    return this.#dialect.parameter(this.values.indexOf(value) + 1 || this.values.push(value), value)
  }

  idAmong(ids: readonly string[]): string {
    return this.#dialect.idAmong(this.bind(ids.join()))
  }

  /** A condition on the table of claims. */
  heldBy(token: string, ids: readonly string[]): string {
    return `${this.idAmong(ids)} and token = ${this.bind(token)}`
  }

  where(selection: LetterSelection): string {
    const { statuses, ids, maxId, since, until, text } = selection
    // An expression hides the status from the indexes. A planner without statistics would prefer them to the ids.
    const status = ids ? "status || ''" : 'status'
    const conditions = [`${status} in (${statuses.map((value) => this.bind(value)).join(', ')})`]
    for (const field of EXACT_FIELDS) {
      const value = selection[field]
      if (value !== undefined) conditions.push(`${field} = ${this.bind(value)}`)
    }
    if (ids) conditions.push(this.idAmong(ids))
    if (maxId !== undefined) conditions.push(`id <= ${this.#id(maxId)}`)
    if (since !== undefined) conditions.push(`received_at >= ${this.#time(since)}`)
    if (until !== undefined) conditions.push(`received_at < ${this.#time(until)}`)
    if (text) conditions.push(this.#holds(text))
    return conditions.join(' and ')
  }

  /** Selects one column of a page. Each status is read apart, because an index holds letters in order only within one. */
  page(column: 'id' | 'received_at', selection: LetterSelection, page: LetterPage, also: string = 'true'): string {
    const { order, limit, after, offset = 0 } = page
    const [direction, beyond] = order === 'oldest' ? ['asc', '>'] : ['desc', '<']
    const sorted = `order by received_at ${direction}, id ${direction}`
    const rest = after ? `(received_at, id) ${beyond} (${this.#time(after.receivedAt)}, ${this.#id(after.id)})` : 'true'
    const parts = selection.statuses.map((status) => {
      const where = `${this.where({ ...selection, statuses: [status] })} and ${rest} and ${also}`
      const part = `select id, received_at from ${this.#dialect.table} where ${where} ${sorted} limit ${offset + limit}`
      return `select * from (${part}) as ${status}`
    })
    return `select ${column} from (${parts.join(' union all ')}) as page ${sorted} limit ${limit} offset ${offset}`
  }

  /** A select whose `letters` add up to the number selected. */
  tallies(selection: LetterSelection): string {
    return this.#dialect.tallies?.(this, selection) ?? this.singles(selection)
  }

  singles(selection: LetterSelection): string {
    return `select fingerprint, received_at, 1 as letters from ${this.#dialect.table} where ${this.where(selection)}`
  }

  #holds(text: string): string {
    const { contains } = this.#dialect
    const { needle, jsonNeedle, ignored } = searchFor(text)
    const detail = ignored.reduce((json, label) => `replace(${json}, '${label}', '')`, 'cast(error_detail as text)')
    const plain = SEARCHED_FIELDS.map((field) => contains(field, this.bind(needle)))
    return `(${plain.join(' or ')} or ${contains(detail, this.bind(jsonNeedle))})`
  }

  #time(ms: number): string {
    return this.#dialect.fromMs(this.bind(ms))
  }

  #id(id: string): string {
    return `cast(${this.bind(id)} as bigint)`
  }
}
