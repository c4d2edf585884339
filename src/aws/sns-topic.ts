import { durationOption, fieldsOption, invalidOption, isName, isRecord } from '../core/options.ts'
import {
  type Duration,
  type Envelope,
  type OutgoingMessage,
  type SendResult,
  SettleqError,
  type Sink,
} from '../ports/index.ts'
import { isValidAttribute, MOST_ATTRIBUTES } from './attributes.ts'
import { BatchSender } from './batch-sender.ts'
import { snsPackage } from './packages.ts'
import { type AwsClient, Connection, type RequestOptions } from './sdk.ts'
import { fifoId, LARGEST_MESSAGE_BYTES, type MessageAttributes, type WireMessage } from './wire.ts'

// A topic can be set to take more, which only it knows: a larger message goes alone, and SNS decides.
const DEFAULT_MESSAGE_BYTES = 262_144
const TOPIC_ARN = /^arn:[\w-]+:sns:[\w-]+:\d+:([\w-]+(?:\.fifo)?)$/
const SUBJECT = /^[^\p{Cc}\p{Zl}\p{Zp}\p{Cs}]{1,99}$/u
const FIELDS = [
  'subject',
  'messageAttributes',
  'messageGroupId',
  'deduplicationId',
  'retryDelay',
  'requestTimeout',
] as const

export interface SnsTopicOptions extends RequestOptions {
  subject?: string
  /** Sent with every message as they are, for filter policies. */
  messageAttributes?: MessageAttributes
  /** Required for a FIFO topic. A function can give each key its own group. */
  messageGroupId?: string | ((envelope: Envelope) => string)
  /** For a FIFO topic. By default the `event_id`. */
  deduplicationId?: (envelope: Envelope) => string
  /** The wait before a retry after throttling or an outage. By default the consumer's backoff. */
  retryDelay?: Duration
}

/** An SNS topic to publish to. */
export class SnsTopic implements Sink {
  readonly name: string
  readonly #options: SnsTopicOptions
  readonly #fifo: boolean
  readonly #sender: BatchSender

  constructor(arn: string, client: AwsClient, options: SnsTopicOptions = {}) {
    const name = TOPIC_ARN.exec(arn)?.[1]
    if (!name)
      throw invalidOption('arn', 'the ARN of an SNS topic, such as arn:aws:sns:eu-west-2:123456789012:done', arn)
    const { subject, messageAttributes, retryDelay } = fieldsOption('The options of an SNS topic', options, FIELDS)
    const connection = new Connection(client, options)
    this.name = name
    this.#options = { ...options }
    this.#fifo = name.endsWith('.fifo')
    checkContent(options)
    checkIds(options, this.#fifo)
    this.#sender = new BatchSender({
      label: `SNS topic "${name}"`,
      fifo: this.#fifo,
      batchBytes: DEFAULT_MESSAGE_BYTES,
      longestDelaySeconds: 0,
      retryDelayMs: retryDelay === undefined ? undefined : durationOption('retryDelay', retryDelay),
      attributes: structuredClone(messageAttributes),
      messageBytes: () => LARGEST_MESSAGE_BYTES,
      idsOf: (message) => this.#idsOf(message),
      async call(messages) {
        const { PublishBatchCommand } = await snsPackage()
        const entries = messages.map(({ body, attributes, groupId, deduplicationId }, index) => ({
          Id: String(index),
          Message: body,
          Subject: subject,
          MessageAttributes: Object.keys(attributes).length > 0 ? attributes : undefined,
          MessageGroupId: groupId,
          MessageDeduplicationId: deduplicationId,
        }))
        return connection.call(new PublishBatchCommand({ TopicArn: arn, PublishBatchRequestEntries: entries }))
      },
    })
  }

  send(messages: readonly OutgoingMessage[]): Promise<readonly SendResult[]> {
    return this.#sender.send(messages)
  }

  refusal(message: OutgoingMessage): string | undefined {
    return this.#sender.refusal(message)
  }

  flush(): Promise<void> {
    return this.#sender.flush()
  }

  #idsOf({ envelope, key }: OutgoingMessage): Pick<WireMessage, 'groupId' | 'deduplicationId'> {
    const { messageGroupId: group, deduplicationId = ({ event_id }) => event_id } = this.#options
    const groupId = typeof group !== 'function' ? group : envelope ? group(envelope) : key
    if (!this.#fifo) return { groupId: groupId ? fifoId(groupId) : undefined }
    return {
      groupId: checkedId('messageGroupId', groupId),
      deduplicationId: checkedId('deduplicationId', envelope ? deduplicationId(envelope) : crypto.randomUUID()),
    }
  }
}

function checkedId(option: string, id: unknown): string {
  if (!isName(id)) throw new SettleqError('INVALID_OPTION', `${option} gave no string for this message.`)
  return fifoId(id)
}

function checkContent({ subject, messageAttributes = {} }: SnsTopicOptions): void {
  if (subject !== undefined && (typeof subject !== 'string' || !SUBJECT.test(subject))) {
    throw invalidOption('subject', 'one line of 1 to 99 characters', subject)
  }
  // With one more, SNS silently discards the message for every subscription with raw delivery.
  if (!isRecord(messageAttributes) || Object.keys(messageAttributes).length > MOST_ATTRIBUTES) {
    throw invalidOption('messageAttributes', `an object of at most ${MOST_ATTRIBUTES} attributes`, messageAttributes)
  }
  for (const [name, attribute] of Object.entries(messageAttributes)) {
    if (isValidAttribute(name, attribute)) continue
    throw new SettleqError(
      'INVALID_OPTION',
      `messageAttributes.${name} must be an attribute such as { DataType: 'String', StringValue: 'paid' }, ` +
        'under a name of letters, digits, _, - and inner dots.',
    )
  }
}

function checkIds({ messageGroupId, deduplicationId }: SnsTopicOptions, fifo: boolean): void {
  if ((fifo || messageGroupId !== undefined) && !isName(messageGroupId) && typeof messageGroupId !== 'function') {
    const expected = `a non-empty string or a function of the envelope${fifo ? ' for a FIFO topic' : ''}`
    throw invalidOption('messageGroupId', expected, messageGroupId)
  }
  if (deduplicationId === undefined) return
  if (!fifo) throw new SettleqError('INVALID_OPTION', 'deduplicationId needs a FIFO topic: others do not de-duplicate.')
  if (typeof deduplicationId !== 'function') {
    throw invalidOption('deduplicationId', 'a function of the envelope', deduplicationId)
  }
}
