import { EventEmitter } from 'node:events'
import { brokerLetter } from '../core/broker-letter.ts'
import { envelope } from '../core/codecs.ts'
import { durationOption, fieldsOption, invalidOption } from '../core/options.ts'
import { digest } from '../core/text.ts'
import {
  type AdapterCapabilities,
  type AdapterContext,
  type BatchAdapter,
  type Codec,
  type ConsumerError,
  type Duration,
  type Envelope,
  type Message,
  type NewDeadLetter,
  type OutgoingMessage,
  type Queue,
  type QueueDepth,
  type ReceiveRequest,
  type SendResult,
  type SettleFailure,
  type Settlement,
  SettleqError,
} from '../ports/index.ts'
import { BatchSender } from './batch-sender.ts'
import { type AwsClient, Connection, type RequestOptions } from './sdk.ts'
import { SqsApi } from './sqs-api.ts'
import { LONGEST_DELAY_SECONDS, LONGEST_HIDING_SECONDS, SqsDeliveries } from './sqs-deliveries.ts'
import { formsOf, readLetter } from './sqs-letters.ts'
import { NO_KEY, withSqsMeta } from './sqs-message.ts'
import { ENTRIES_IN_A_BATCH, fifoId, LARGEST_MESSAGE_BYTES, type WireMessage } from './wire.ts'

export interface SqsQueueOptions extends RequestOptions {
  /** How long a receive waits for messages, from `'1s'` to `'20s'`, the default. A stop waits for it to end. */
  waitTime?: Duration
}

/** An SQS queue to consume or to send to. It emits `error` for each call that fails, if anyone listens. */
export class SqsQueue extends EventEmitter<{ error: [SettleqError] }> implements Queue {
  readonly name: string
  readonly kind: string = 'sqs'
  readonly capabilities: AdapterCapabilities
  readonly needsCodec: string =
    'an SQS queue often has other producers. Give it envelope() if settleq sends to it, or json(), text() or onestep().'
  readonly #api: SqsApi
  readonly #sender: BatchSender
  readonly #deliveries: SqsDeliveries
  readonly #waitSeconds: number
  readonly #recorded = new WeakSet<NewDeadLetter>()
  #messageBytes: number = LARGEST_MESSAGE_BYTES
  #users: number = 0

  constructor(nameOrUrl: string, client: AwsClient, options: SqsQueueOptions = {}) {
    super()
    const { waitTime = '20s' } = fieldsOption('The options of an SQS queue', options, ['waitTime', 'requestTimeout'])
    this.#waitSeconds = Math.ceil(durationOption('waitTime', waitTime, 1_000) / 1000)
    if (this.#waitSeconds > 20) throw invalidOption('waitTime', "at most '20s'", waitTime)
    const api = new SqsApi(nameOrUrl, new Connection(client, options), (error) => this.#report(error))
    this.#api = api
    this.name = api.name
    this.capabilities = {
      durable: true,
      countsDeliveries: true,
      ordered: api.fifo,
      batchSize: ENTRIES_IN_A_BATCH,
      parallelReceives: true,
      lingerMs: 20,
    }
    this.#sender = new BatchSender({
      label: `SQS queue "${api.name}"`,
      fifo: api.fifo,
      batchBytes: LARGEST_MESSAGE_BYTES,
      longestDelaySeconds: api.fifo ? 0 : LONGEST_DELAY_SECONDS,
      messageBytes: () => this.#messageBytes,
      idsOf: (message) => this.#idsOf(message.key, message.envelope?.event_id ?? crypto.randomUUID()),
      call: (messages) => api.send(messages),
    })
    this.#deliveries = new SqsDeliveries(api, this.#sender)
  }

  async start(context: AdapterContext): Promise<void> {
    const { maxAttempts = 0, leaseMs, observer } = context
    if (leaseMs > LONGEST_HIDING_SECONDS * 1000) throw invalidOption('lease', 'under 12 hours on SQS', `${leaseMs}ms`)
    const { RedrivePolicy, MaximumMessageSize } = await this.#api.attributes()
    this.#messageBytes = Number(MaximumMessageSize ?? LARGEST_MESSAGE_BYTES)
    // Of consumers that share this queue, none may believe in a longer lease than the one we ask for.
    const longest = this.#users++ > 0 ? Math.max(leaseMs, this.#deliveries.context.leaseMs) : leaseMs
    this.#deliveries.context = { ...context, leaseMs: longest }
    const maxReceiveCount = Number(JSON.parse(RedrivePolicy || '{}').maxReceiveCount)
    if (maxReceiveCount < maxAttempts) {
      const message =
        `The redrive policy of SQS queue "${this.name}" moves a message after ${maxReceiveCount} receives, ` +
        `before the last of ${maxAttempts} attempts. Raise its maxReceiveCount well above ${maxAttempts}.`
      observer({ type: 'warning', queue: this.name, message })
    }
  }

  /** An open poll is never cancelled: SQS would go on with it, and hide what it took for a whole lease. */
  async receive({ max, signal }: ReceiveRequest): Promise<readonly Message[]> {
    return signal.aborted ? [] : this.#deliveries.receive(max, this.#waitSeconds)
  }

  settle(settlements: readonly Settlement[]): Promise<readonly SettleFailure[]> {
    return this.#deliveries.settle(settlements)
  }

  readonly extend = (messages: readonly Message[]): Promise<readonly Message[]> => this.#deliveries.extend(messages)

  readonly annotate = (event: Envelope, message: Message): Envelope =>
    withSqsMeta(event, this.#deliveries.receiptOf(message)?.raw)

  /** SQS counts a message that waits for a retry as in flight. */
  async depth(): Promise<QueueDepth> {
    const attributes = await this.#api.attributes()
    const count = (kind: string): number => Number(attributes[`ApproximateNumberOfMessages${kind}`] ?? 0)
    return { ready: count(''), delayed: count('Delayed'), inFlight: count('NotVisible') }
  }

  /** The client is the caller's, and stays open. */
  stop(): Promise<void> {
    this.#users = Math.max(0, this.#users - 1)
    return this.flush()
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

  /** As a DLQ, once both have started: throws unless it suits `source`. With `records`, every letter must fit. */
  checkSource(source: BatchAdapter, records: boolean): void {
    if (!(#api in source) || source.#api.fifo !== this.#api.fifo) {
      const kind = this.#api.fifo ? 'FIFO' : 'standard'
      throw new SettleqError(
        'INVALID_OPTION',
        `The dlq "${this.name}" is a ${kind} SQS queue, and "${source.name}" is not. Give it a dlq of the same kind.`,
      )
    }
    if (!records || this.#messageBytes >= source.#messageBytes) return
    throw new SettleqError(
      'UNSAFE_STORAGE',
      `The dlq "${this.name}" takes ${this.#messageBytes} bytes, but a dead letter of "${source.name}" can have ` +
        `${source.#messageBytes}. Raise the dlq's MaximumMessageSize, or name a database.`,
    )
  }

  /** As a DLQ: takes each letter's body, with its reason in message attributes. */
  async record(letters: readonly NewDeadLetter[]): Promise<void> {
    const errors = await Promise.all(letters.map((letter) => this.#recordOne(letter)))
    const cause = errors.find(Boolean)
    if (cause) throw new SettleqError('SEND_FAILED', `A dead letter did not reach SQS queue "${this.name}".`, { cause })
  }

  /** As a DLQ of `queue`: the letter that `record` sent as this message, or else that of one which SQS moved here. */
  letterOf(message: Message, queue: string, codec: Codec): NewDeadLetter {
    const receipt = this.#deliveries.receiptOf(message)
    // Queues may share a DLQ, and a replay must go back to the right one.
    const source = receipt?.raw.Attributes?.DeadLetterQueueSourceArn?.split(':').at(-1)
    if (source) return brokerLetter(source, source === queue ? codec : envelope(), message)
    return (receipt && readLetter(message, receipt)) ?? brokerLetter(queue, codec, message)
  }

  async #recordOne(letter: NewDeadLetter): Promise<ConsumerError | undefined> {
    // After a partial failure the same letters come again.
    if (this.#recorded.has(letter)) return undefined
    const ids = this.#idsOf(
      letter.key ?? undefined,
      digest(JSON.stringify([letter.queue, letter.message_id, letter.body_hash])),
    )
    let error: ConsumerError | undefined
    // SQS is the judge of each form: it has more rules than size.
    for (const form of formsOf(letter)) {
      error = await this.#sender.sendWire({ ...form, ...ids })
      if (error?.kind !== 'permanent') break
    }
    if (!error) this.#recorded.add(letter)
    return error
  }

  #idsOf(key: string | undefined, id: string): Pick<WireMessage, 'groupId' | 'deduplicationId'> {
    if (!this.#api.fifo) return {}
    return { groupId: key === undefined ? NO_KEY + digest(id) : fifoId(key), deduplicationId: fifoId(id) }
  }

  #report(error: SettleqError): void {
    try {
      this.emit('error', error)
    } catch {
      // Nobody listens, or a listener threw. Neither changes what happens to a message.
    }
  }
}
