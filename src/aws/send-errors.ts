import { describeError } from '../core/describe-error.ts'
import { ConsumerError, ERROR_CODES, SettleqError } from '../ports/index.ts'
import { reasonOf } from './sdk.ts'

const BAD_MESSAGE = /InvalidMessageContents|BatchRequestTooLong/
// One code stands for a message that is too large and for a wrong ARN, so only its words tell them apart.
const BAD_PARAMETER = /InvalidParameter|ParameterValueInvalid/
const ABOUT_THE_MESSAGE =
  /too long|must be shorter|empty message|message (?:\(user\) )?attribute|invalid (?:binary )?char/i
// Throttling counts as the client's fault.
const PASSING = /Throttl|OverLimit|TooManyRequests|RequestTimeout|RequestExpired/

/** Whether AWS will never take this message, whoever asks and whenever. */
export function isHopeless(error: unknown): boolean {
  if (error instanceof SettleqError && error.code === ERROR_CODES.MESSAGE_REFUSED) return true
  const { name, message } = describeError(error)
  return BAD_MESSAGE.test(name) || (BAD_PARAMETER.test(name) && ABOUT_THE_MESSAGE.test(message))
}

/** A misconfiguration is transient: the message must still be there once it is put right. */
export function toConsumerError(destination: string, error: unknown, retryDelayMs?: number): ConsumerError {
  const { name, code = name } = describeError(error)
  const options = { cause: error, code }
  const reason = reasonOf(error)
  if (isHopeless(error)) return ConsumerError.permanent(`${destination} refuses the message: ${reason}`, options)
  const misconfigured =
    name === 'CredentialsProviderError' || ((error as { $fault?: string })?.$fault === 'client' && !PASSING.test(name))
  return misconfigured
    ? ConsumerError.transient(`${destination} cannot be used; check its name, region and access: ${reason}`, options)
    : ConsumerError.transient(`${destination} did not take the message: ${reason}`, {
        ...options,
        retryAfter: retryDelayMs,
      })
}
