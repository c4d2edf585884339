import type { Duration } from './time.ts'

// A registered symbol survives minifiers and second copies of the package; `instanceof` does not.
const BRAND = Symbol.for('settleq.consumer-error')

export type FailureKind = 'permanent' | 'transient'

export interface ConsumerErrorOptions {
  cause?: unknown
  /** Your own code for the failure. It is logged, stored and used for grouping. */
  code?: string
}

/** Tells settleq whether trying again can help. Any other error is transient. */
export class ConsumerError extends Error {
  override readonly name: string = 'ConsumerError'
  readonly kind: FailureKind
  readonly code: string | undefined
  readonly retryAfter: Duration | undefined

  private constructor(kind: FailureKind, message: string, options: ConsumerErrorOptions & { retryAfter?: Duration }) {
    super(message, options)
    this.kind = kind
    this.code = options.code
    this.retryAfter = options.retryAfter
    Object.defineProperty(this, BRAND, { value: true })
  }

  /** The message becomes a dead letter at once. */
  static permanent(message: string, options: ConsumerErrorOptions = {}): ConsumerError {
    return new ConsumerError('permanent', message, options)
  }

  /** The message is retried, after `retryAfter` if that is given and else after the backoff. */
  static transient(message: string, options: ConsumerErrorOptions & { retryAfter?: Duration } = {}): ConsumerError {
    return new ConsumerError('transient', message, options)
  }

  static is(value: unknown): value is ConsumerError {
    return typeof value === 'object' && value !== null && BRAND in value
  }
}
