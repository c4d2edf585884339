import { splitBatches } from '../core/split.ts'
import { byteLength } from '../core/text.ts'
import { explain } from '../core/triage/resend.ts'
import { type NewDeadLetter, SettleqError } from '../ports/index.ts'
import { RECORDED_COLUMNS, type SqlValue } from '../sql/dialect.ts'
import { SqlDeadLetters } from '../sql/store.ts'
import { SQLITE } from './dialect.ts'
import { MIGRATION_FILES } from './migrations.generated.ts'

/** A D1 binding, as far as settleq uses it. */
export interface D1Binding {
  prepare(text: string): D1Statement
  batch(statements: D1Statement[]): Promise<unknown>
}

interface D1Statement {
  bind(...values: unknown[]): D1Statement
  all(): Promise<{ results: unknown[] }>
}

// D1 takes 100 parameters a statement and, on the free plan, 50 statements an invocation, so letters go in as one
// JSON array. No string may pass 2 MB.
const INSERT_LIMITS = { maxCount: 1_000, maxBytes: 1_900_000, sizeOf: byteLength }
const INSERT = `insert into ${SQLITE.table} (${RECORDED_COLUMNS.join(', ')})
  select ${RECORDED_COLUMNS.map((column) => `value ->> '${column}'`).join(', ')} from json_each(?1) where true
  on conflict (queue, message_id) do nothing`

export class D1DeadLetters extends SqlDeadLetters {
  readonly #binding: D1Binding

  constructor(binding: D1Binding) {
    super(SQLITE)
    this.#binding = binding
  }

  async record(letters: readonly NewDeadLetter[]): Promise<void> {
    const rows = letters.map((letter) => JSON.stringify(letter))
    for (const batch of splitBatches(rows, INSERT_LIMITS)) await this.query(INSERT, [`[${batch.join()}]`])
  }

  protected async query<Row>(text: string, values: readonly SqlValue[]): Promise<Row[]> {
    try {
      const statement = this.#binding.prepare(text).bind(...values)
      const { results } = await statement.all().catch(async (error: unknown) => {
        if (!explain(error).includes('no such table')) throw error
        await this.#createSchema()
        return statement.all()
      })
      return results as Row[]
    } catch (cause) {
      throw new SettleqError('DATABASE_UNAVAILABLE', `The D1 database failed: ${explain(cause)}`, { cause })
    }
  }

  /** A batch is one transaction, so invocations that race here each see all of the schema or none. */
  async #createSchema(): Promise<void> {
    const statements = MIGRATION_FILES.flatMap(({ sql }) => sql.trim().split(/(?<=;)\r?\n\r?\n/))
    await this.#binding.batch(statements.map((text) => this.#binding.prepare(text)))
  }
}
