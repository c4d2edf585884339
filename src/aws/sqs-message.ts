import type { Message as SqsMessage } from '@aws-sdk/client-sqs'
import * as v from 'valibot'
import { isRecord } from '../core/options.ts'
import type { Attributes, Envelope, Message } from '../ports/index.ts'
import { type Note, unpackAttributes } from './attributes.ts'

/** Starts the group id of a FIFO message that has no key, and so a group to itself. */
export const NO_KEY = 'settleq:no-key:'

const SnsNotification = v.pipe(
  v.string(),
  v.parseJson(),
  v.object({
    Type: v.literal('Notification'),
    MessageId: v.string(),
    TopicArn: v.pipe(v.string(), v.startsWith('arn:')),
    Message: v.string(),
    MessageAttributes: v.optional(v.record(v.string(), v.object({ Type: v.string(), Value: v.string() })), {}),
  }),
)

/** What SQS said of one delivery. It is kept apart from the message, which handlers see. */
export interface Receipt {
  readonly raw: SqsMessage
  readonly note: Note
  /** When the receive was asked for. The 12 hours run from here. */
  readonly requestedAt: number
  /** When others can receive it again, by our clock. */
  visibleAt: number
  /** A snooze has sent its copy, so that only the delete remains. */
  copied?: boolean
}

/** `unused` is how many of its deliveries are known not to have been attempts. */
export function readMessage(raw: SqsMessage, fifo: boolean, unused: number): { message: Message; note: Note } {
  const { Body = '', MessageId = crypto.randomUUID(), Attributes: system = {} } = raw
  // Never a wrapper's note: that is part of the body, which may come from anyone, as with a webhook.
  const { attributes, note } = unpackAttributes(raw.MessageAttributes)
  const published = note.literal ? undefined : unwrapNotification(Body)
  // Only a standard queue has copies.
  const original = fifo ? {} : note
  // On a standard queue a group id gives fairness between tenants, not order.
  const key = fifo && !system.MessageGroupId?.startsWith(NO_KEY) ? system.MessageGroupId : undefined
  const message: Message = {
    id: original.id ?? MessageId,
    body: published?.body ?? Body,
    attempt: (original.attempts ?? 0) + Math.max(1, (Number(system.ApproximateReceiveCount) || 1) - unused),
    attributes: { ...published?.attributes, ...attributes },
    ...(key !== undefined && { key }),
  }
  return { message, note }
}

/** Sets `meta.sqs`. Its two fields come from this delivery alone, whatever the body claims. */
export function withSqsMeta(event: Envelope, { MessageId, Attributes: system }: SqsMessage = {}): Envelope {
  const meta = isRecord(event.meta) ? event.meta : {}
  const { message_id: _id, attributes: _attributes, ...others } = isRecord(meta.sqs) ? meta.sqs : {}
  const sqs = {
    ...others,
    ...(MessageId !== undefined && { message_id: MessageId }),
    ...(system !== undefined && { attributes: { ...system } }),
  }
  return { ...event, meta: { ...meta, sqs } }
}

/** The note that a body needs if it is to arrive as it was sent. */
export function noteFor(body: string): Note | undefined {
  return unwrapNotification(body) && { literal: true }
}

/** What raw delivery would have given, if the body is the wrapper that SNS uses without it. */
function unwrapNotification(body: string): { body: string; attributes: Attributes } | undefined {
  if (!body.includes('"TopicArn"')) return undefined
  const { success, output } = v.safeParse(SnsNotification, body)
  if (!success) return undefined
  const attributes = Object.entries(output.MessageAttributes).map(([name, { Type, Value }]) => [
    name,
    { DataType: Type, [Type.startsWith('Binary') ? 'BinaryValue' : 'StringValue']: Value },
  ])
  return { body: output.Message, attributes: unpackAttributes(Object.fromEntries(attributes)).attributes }
}
