import { SettleqError } from '../ports/index.ts'

interface Hold {
  open: boolean
}

/** Follows a chain of calls, as Node's `AsyncLocalStorage` does. */
export interface CallContext {
  run<Result>(hold: Hold, run: () => Result): Result
  getStore(): Hold | undefined
}

/** Knows when code inside a transaction asks for the one connection, which that transaction holds. */
export class SoleConnection {
  readonly #context: CallContext

  constructor(context: CallContext) {
    this.#context = context
  }

  async hold<Result>(run: () => Promise<Result>): Promise<Result> {
    const hold = { open: true }
    try {
      return await this.#context.run(hold, run)
    } finally {
      // A timer that was set inside keeps the context.
      hold.open = false
    }
  }

  selfWait(): SettleqError | undefined {
    if (!this.#context.getStore()?.open) return undefined
    return new SettleqError(
      'UNSUPPORTED',
      "This call would wait for ever: it is made inside a transaction, which holds the embedded database's one connection. Use ctx.send and ctx.sql in a transactional handler, and the transaction's tx elsewhere.",
    )
  }
}
