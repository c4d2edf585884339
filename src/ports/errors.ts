/** Every error that settleq throws. A code never changes its meaning; docs/errors.md explains each. */
export const ERROR_CODES = {
  INVALID_OPTION: 'E0001',
  OVERLAPPING_TOPICS: 'E0002',
  UNSUPPORTED: 'E0003',
  UNSAFE_STORAGE: 'E0004',
  INVALID_SHUTDOWN: 'E0005',
  INVALID_FILE: 'E0006',
  MISSING_PACKAGE: 'E0007',
  PORT_UNAVAILABLE: 'E0008',

  INVALID_EVENT: 'E1001',
  MESSAGE_REFUSED: 'E1002',
  SEND_FAILED: 'E1003',
  QUEUE_FULL: 'E1004',
  UNKNOWN_QUEUE: 'E1005',
  QUEUE_UNAVAILABLE: 'E1006',

  UNDECODABLE: 'E2001',
  INVALID_PAYLOAD: 'E2002',
  TIMEOUT: 'E2003',
  UNROUTABLE: 'E2004',
  CRASHED: 'E2005',
  LEASE_LOST: 'E2006',
  MOVED_BY_BROKER: 'E2007',

  PIPELINE_STOPPED: 'E3001',
  SHUTDOWN_TIMEOUT: 'E3002',
  NOT_RUNNING: 'E3003',
  NOT_BORROWED: 'E3004',
  ADAPTER_FAILED: 'E3005',

  DATABASE_UNAVAILABLE: 'E4001',
  MIGRATIONS_MISSING: 'E4002',
  SCHEMA_TOO_NEW: 'E4003',
  FOLDER_LOCKED: 'E4004',
  MIGRATION_FAILED: 'E4005',

  BAD_REQUEST: 'E5001',
  UNAUTHORIZED: 'E5002',
  NOT_FOUND: 'E5003',
  TOO_LARGE: 'E5004',
  REPLAY_REFUSED: 'E5005',
  REQUEST_FAILED: 'E5006',
} as const

export type ErrorName = keyof typeof ERROR_CODES
export type ErrorCode = (typeof ERROR_CODES)[ErrorName]

export class SettleqError extends Error {
  override readonly name: string = 'SettleqError'
  readonly code: ErrorCode

  constructor(name: ErrorName, message: string, options?: ErrorOptions) {
    super(message, options)
    this.code = ERROR_CODES[name]
  }
}

export interface FailedSend {
  /** Its place in the batch. */
  readonly index: number
  readonly event_id: string
  readonly error: unknown
}

/** Some events were not stored. Those that `failed` does not list were. */
export class SendError extends SettleqError {
  override readonly name: string = 'SendError'
  readonly failed: readonly FailedSend[]

  constructor(message: string, failed: readonly FailedSend[]) {
    super('SEND_FAILED', message, { cause: failed[0]?.error })
    this.failed = failed
  }
}
