import type { FailureKind } from 'settleq'

/** The event is wrong, and will be as wrong tomorrow. */
export class Invalid extends Error {
  override readonly name: string = 'Invalid'
}

/** The event names something that does not exist. */
export class NotFound extends Error {
  override readonly name: string = 'NotFound'
}

/** Something that the application depends on has failed. */
export class BackendError extends Error {
  override readonly name: string = 'BackendError'
  readonly code: 'database' | 'queue' | 'blob'

  constructor(backend: BackendError['code'], cause: unknown) {
    super(`The ${backend} backend failed.`, { cause })
    this.code = backend
  }
}

/** Only what is known to be hopeless is permanent: a needless retry costs less than a needless dead letter. */
export function classify(error: unknown): FailureKind {
  return error instanceof Invalid || error instanceof NotFound ? 'permanent' : 'transient'
}
