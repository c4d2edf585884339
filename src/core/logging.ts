import { ERROR_CODES, type ErrorDetail, type Logger, type Observation, type Subject } from '../ports/index.ts'
import { describeError } from './describe-error.ts'
import { hideQuotedInput } from './redact.ts'
import { cleanText, indexableId } from './text.ts'

// JSON.stringify escapes C0 controls, but leaves these for a terminal to act on.
const TERMINAL_CONTROLS = /[\u007f-\u009f\u2028-\u202e\u2066-\u2069]/g

function writeLine(level: keyof Logger): Logger[keyof Logger] {
  return (fields, msg) => {
    const line = JSON.stringify({ level, time: new Date().toISOString(), msg, ...fields })
    console[level](line.replace(TERMINAL_CONTROLS, (raw) => `\\u${raw.charCodeAt(0).toString(16).padStart(4, '0')}`))
  }
}

/** One line of JSON for each entry. */
export const consoleLogger: Logger = { info: writeLine('info'), warn: writeLine('warn'), error: writeLine('error') }

/** Returns what the logger did, which may be a promise. */
export function log(logger: Logger, seen: Observation): unknown {
  switch (seen.type) {
    case 'retry': {
      const fields = { ...subjectFields(seen.subject), delay_ms: Math.round(seen.delayMs), error: loggable(seen.error) }
      return logger.warn(fields, 'retry')
    }
    case 'dead-letter': {
      const { queue, consumer, topic, event_id, message_id, attempts, reason, fingerprint, error_detail } = seen.letter
      const error = error_detail && withoutInput(error_detail)
      const fields = { queue, consumer, topic, event_id, message_id, attempts, reason, group: fingerprint, error }
      return logger.error(fields, 'dead letter')
    }
    case 'breaker':
      return seen.open
        ? logger.warn({ queue: seen.queue }, 'breaker opened')
        : logger.info({ queue: seen.queue }, 'breaker closed')
    case 'fault':
      return logger.error({ queue: seen.queue, error: loggable(seen.error) }, `${seen.operation} failed`)
    case 'warning':
      return logger.warn({ queue: seen.queue }, seen.message)
    default:
      return undefined
  }
}

/** An error with its causes, less stacks and anything that it quotes from a payload. */
export function loggable(error: unknown): ErrorDetail {
  return withoutInput(describeError(error))
}

function withoutInput({ name, message, code, cause, errors }: ErrorDetail): ErrorDetail {
  return {
    name,
    // A thrown object that is no error may well be the payload.
    message: name === 'NonError' && /^[[{]/.test(message) ? 'an object' : hideQuotedInput(message),
    ...(code !== undefined && { code }),
    // A schema library's own words repeat the values that it refused.
    ...(cause && code !== ERROR_CODES.INVALID_PAYLOAD && { cause: withoutInput(cause) }),
    ...(errors && { errors: errors.map(withoutInput) }),
  }
}

function subjectFields({ queue, consumer, topic, eventId, messageId, attempt }: Subject): Record<string, unknown> {
  return {
    queue,
    consumer,
    topic: topic && cleanText(topic, 256),
    event_id: eventId && indexableId(eventId),
    message_id: indexableId(messageId),
    attempt,
  }
}
