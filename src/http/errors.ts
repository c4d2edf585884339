import { summarise } from '../core/describe-error.ts'
import { loggable } from '../core/logging.ts'
import { hideCredentials } from '../core/redact.ts'
import { ERROR_CODES, type Observer, SendError, SettleqError } from '../ports/index.ts'
import type { ApiError } from './api.ts'

// Any other error of ours means that a queue or the database cannot serve just now.
const CALLER_FAULTS: Readonly<Record<string, number>> = {
  [ERROR_CODES.BAD_REQUEST]: 400,
  [ERROR_CODES.INVALID_EVENT]: 400,
  [ERROR_CODES.INVALID_OPTION]: 400,
  [ERROR_CODES.MESSAGE_REFUSED]: 400,
  [ERROR_CODES.UNKNOWN_QUEUE]: 400,
  [ERROR_CODES.UNSUPPORTED]: 400,
  [ERROR_CODES.UNAUTHORIZED]: 401,
  [ERROR_CODES.NOT_FOUND]: 404,
  [ERROR_CODES.TOO_LARGE]: 413,
}

export const PRIVATE_HEADERS = { 'cache-control': 'no-store', 'x-content-type-options': 'nosniff' }

export function jsonResponse<Body>(body: Body, status: number = 200): Response {
  return Response.json(body, { status, headers: PRIVATE_HEADERS })
}

export function errorResponse(error: SettleqError, status: number = CALLER_FAULTS[error.code] ?? 503): Response {
  const failed =
    error instanceof SendError ? error.failed.map(({ index, event_id }) => ({ index, event_id })) : undefined
  return jsonResponse<ApiError>(
    { error: { code: error.code, message: hideCredentials(error.message), failed } },
    status,
  )
}

/** The answer to whatever a route threw. A fault that is not the caller's is also reported. */
export function failureResponse(error: unknown, observer: Observer): Response {
  const response =
    error instanceof SettleqError
      ? errorResponse(error)
      : errorResponse(new SettleqError('REQUEST_FAILED', `The request failed: ${summarise(loggable(error))}`), 500)
  if (response.status >= 500) observer({ type: 'fault', operation: 'request', error })
  return response
}
