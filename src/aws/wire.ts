import { exactText, wireBody } from '../core/body.ts'
import { byteLength, digest } from '../core/text.ts'
import { SettleqError } from '../ports/index.ts'

/** The most that SQS or SNS can be set to take, attributes included. */
export const LARGEST_MESSAGE_BYTES = 1_048_576
export const ENTRIES_IN_A_BATCH = 10

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are the characters that SQS refuses
const REFUSED_BY_SQS = /[\0-\x08\x0b\x0c\x0e-\x1f\uFFFE\uFFFF]|\p{Surrogate}/u
const FIFO_ID = /^[!-~]{1,128}$/

/** A message attribute as the AWS SDK takes and gives it. */
export interface MessageAttribute {
  DataType: string | undefined
  StringValue?: string
  BinaryValue?: Uint8Array
}

export type MessageAttributes = Record<string, MessageAttribute>

/** A message as SQS and SNS both take it. */
export interface WireMessage {
  readonly body: string
  readonly attributes: MessageAttributes
  readonly groupId?: string
  readonly deduplicationId?: string
  readonly delaySeconds?: number
}

export function isSqsText(text: unknown): text is string {
  return typeof text === 'string' && text !== '' && !REFUSED_BY_SQS.test(text)
}

/** Throws unless SQS can carry the body. SNS takes a little more, but would then fail to deliver it to a queue. */
export function bodyText(body: unknown): string {
  const wire = wireBody(body)
  const text = typeof wire === 'string' ? wire : exactText(wire)
  if (isSqsText(text)) return text
  throw refused(
    text === ''
      ? 'AWS takes no empty body.'
      : 'AWS takes only UTF-8 text with no control characters but tab, LF and CR, and no U+FFFE or U+FFFF.',
  )
}

export function sizeOf({ body, attributes }: WireMessage): number {
  return Object.entries(attributes).reduce(
    (bytes, [name, { DataType, StringValue, BinaryValue }]) =>
      bytes + byteLength(name + DataType) + byteLength(StringValue ?? BinaryValue ?? ''),
    byteLength(body),
  )
}

/** Any string as a group or de-duplication id. One that AWS takes is kept, so applying this twice changes nothing. */
export function fifoId(id: string): string {
  return FIFO_ID.test(id) ? id : digest(JSON.stringify(id))
}

export function refused(reason: string): SettleqError {
  return new SettleqError('MESSAGE_REFUSED', reason)
}
