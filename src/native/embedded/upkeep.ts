import type { PGlite } from '@electric-sql/pglite'

const SMALLEST_STEP_BYTES = 16 * 1024 * 1024
const CHECK_EVERY_BYTES = 256 * 1024
// A short statement can write much, so each exchange counts as at least this.
const EXCHANGE_BYTES = 4 * 1024

/**
 * PGlite has no autovacuum and no checkpointer. This does their work whenever the write-ahead log passes a multiple of
 * a step. The step grows with the database, so that the cost for each byte written stays flat.
 */
export class Upkeep {
  readonly #pglite: PGlite
  #traffic = 0
  #dueAt = 0

  constructor(pglite: PGlite) {
    this.#pglite = pglite
  }

  // A multiple of the step rather than a distance from here, so that many short runs add up.
  async plan(): Promise<void> {
    const step = Math.max(SMALLEST_STEP_BYTES, (await this.#measure('pg_database_size(current_database())')) / 4)
    this.#dueAt = (Math.floor((await this.#written()) / step) + 1) * step
  }

  /** Counts one exchange, and tells whether it is time to call `runIfDue`. */
  count(bytes: number): boolean {
    this.#traffic += Math.max(bytes, EXCHANGE_BYTES)
    return this.#traffic >= CHECK_EVERY_BYTES
  }

  /** Only outside a transaction. */
  async runIfDue(): Promise<void> {
    this.#traffic = 0
    if ((await this.#written()) < this.#dueAt) return
    await this.#pglite.exec('vacuum (analyze)')
    await this.#pglite.exec('checkpoint')
    await this.plan()
  }

  #written(): Promise<number> {
    return this.#measure(`pg_current_wal_insert_lsn() - '0/0'`)
  }

  async #measure(expression: string): Promise<number> {
    const { rows } = await this.#pglite.query<{ bytes: number }>(`select (${expression})::float8 as bytes`)
    return Number(rows[0]?.bytes)
  }
}
