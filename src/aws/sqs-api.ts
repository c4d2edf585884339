import type { Message as SqsMessage } from '@aws-sdk/client-sqs'
import { invalidOption } from '../core/options.ts'
import { splitBatches } from '../core/split.ts'
import { SettleqError } from '../ports/index.ts'
import { sqsPackage } from './packages.ts'
import { type BatchResponse, type Connection, entryErrors, reasonOf } from './sdk.ts'
import { ENTRIES_IN_A_BATCH, type WireMessage } from './wire.ts'

const QUEUE_NAME = /^(?=.{1,80}$)[\w-]+(?:\.fifo)?$/

type Sdk = Awaited<ReturnType<typeof sqsPackage>>
type Build = (sdk: Sdk, QueueUrl: string) => object

/** Every call that is made for one queue. Each failure is reported, and names the queue. */
export class SqsApi {
  readonly name: string
  readonly fifo: boolean
  readonly #connection: Connection
  readonly #report: (error: SettleqError) => void
  #url: Promise<string> | undefined

  constructor(nameOrUrl: string, connection: Connection, report: (error: SettleqError) => void) {
    const isUrl = /^https?:\/\//.test(nameOrUrl) && URL.canParse(nameOrUrl)
    const name = isUrl ? new URL(nameOrUrl).pathname.split('/').at(-1) : nameOrUrl
    if (typeof name !== 'string' || !QUEUE_NAME.test(name)) {
      throw invalidOption('The queue', 'the name or the URL of an SQS queue', nameOrUrl)
    }
    this.name = name
    this.fifo = name.endsWith('.fifo')
    this.#connection = connection
    this.#report = report
    if (isUrl) this.#url = Promise.resolve(nameOrUrl)
  }

  async attributes(): Promise<Partial<Record<string, string>>> {
    const { Attributes = {} } = await this.#call<{ Attributes?: Record<string, string> }>(
      'GetQueueAttributes',
      (sdk, QueueUrl) => new sdk.GetQueueAttributesCommand({ QueueUrl, AttributeNames: ['All'] }),
    ).catch(this.#explain('GetQueueAttributes'))
    return Attributes
  }

  async receive(max: number, waitSeconds: number, visibilitySeconds: number): Promise<SqsMessage[]> {
    const build: Build = (sdk, QueueUrl) =>
      new sdk.ReceiveMessageCommand({
        QueueUrl,
        MaxNumberOfMessages: Math.min(max, ENTRIES_IN_A_BATCH),
        WaitTimeSeconds: waitSeconds,
        VisibilityTimeout: visibilitySeconds,
        MessageSystemAttributeNames: ['All'],
        MessageAttributeNames: ['All'],
        // When the SDK repeats a receive whose answer was lost, it gets the same messages and their groups go on.
        ReceiveRequestAttemptId: this.fifo ? crypto.randomUUID() : undefined,
      })
    const { Messages = [] } = await this.#call<{ Messages?: SqsMessage[] }>(
      'ReceiveMessage',
      build,
      waitSeconds * 1000,
    ).catch(this.#explain('ReceiveMessage'))
    return Messages
  }

  /** Rejects with the SDK's own error, for the sender to class. */
  send(messages: readonly WireMessage[]): Promise<BatchResponse> {
    const Entries = messages.map(({ body, attributes, groupId, deduplicationId, delaySeconds }, index) => ({
      Id: String(index),
      MessageBody: body,
      MessageAttributes: attributes,
      MessageGroupId: groupId,
      MessageDeduplicationId: deduplicationId,
      DelaySeconds: delaySeconds,
    }))
    return this.#call('SendMessageBatch', (sdk, QueueUrl) => new sdk.SendMessageBatchCommand({ QueueUrl, Entries }))
  }

  delete(entries: readonly { ReceiptHandle: string }[]): Promise<(SettleqError | undefined)[]> {
    return this.#each('DeleteMessageBatch', entries, (Entries) => (sdk, QueueUrl) => {
      return new sdk.DeleteMessageBatchCommand({ QueueUrl, Entries })
    })
  }

  hide(
    entries: readonly { ReceiptHandle: string; VisibilityTimeout: number }[],
  ): Promise<(SettleqError | undefined)[]> {
    return this.#each('ChangeMessageVisibilityBatch', entries, (Entries) => (sdk, QueueUrl) => {
      return new sdk.ChangeMessageVisibilityBatchCommand({ QueueUrl, Entries })
    })
  }

  /** Any number of entries, in as few calls as can be. Resolves with each one's error, if it has one. */
  async #each<Entry>(
    action: string,
    entries: readonly Entry[],
    build: (batch: (Entry & { Id: string })[]) => Build,
  ): Promise<(SettleqError | undefined)[]> {
    const batches = splitBatches(entries, { maxCount: ENTRIES_IN_A_BATCH, maxBytes: 0, sizeOf: () => 0 })
    const results = batches.map(async (batch) => {
      try {
        const numbered = batch.map((entry, index) => ({ ...entry, Id: String(index) }))
        const errors = entryErrors(batch.length, await this.#call(action, build(numbered)))
        const first = errors.find(Boolean)
        if (first) this.#report(this.#failure(action, first))
        return errors.map((error) => error && this.#failure(action, error))
      } catch (error) {
        return batch.map(() => this.#failure(action, error))
      }
    })
    return (await Promise.all(results)).flat()
  }

  async #call<Output>(action: string, build: Build, waitMs?: number): Promise<Output> {
    try {
      const sdk = await sqsPackage()
      this.#url ??= this.#lookUp(sdk)
      const command = build(sdk, await this.#url)
      return await (waitMs ? this.#connection.poll<Output>(command, waitMs) : this.#connection.call<Output>(command))
    } catch (error) {
      this.#report(this.#failure(action, error))
      throw error
    }
  }

  async #lookUp(sdk: Sdk): Promise<string> {
    try {
      const command = new sdk.GetQueueUrlCommand({ QueueName: this.name })
      return (await this.#connection.call<{ QueueUrl: string }>(command)).QueueUrl
    } catch (error) {
      this.#url = undefined
      throw error
    }
  }

  #explain(action: string): (error: unknown) => never {
    return (error) => {
      throw this.#failure(action, error)
    }
  }

  #failure(action: string, cause: unknown): SettleqError {
    const reason = reasonOf(cause)
    const hint = HINTS.find(([pattern]) => pattern.test(reason))?.[1] ?? ''
    return new SettleqError('QUEUE_UNAVAILABLE', `${action} failed for SQS queue "${this.name}": ${reason}${hint}`, {
      cause,
    })
  }
}

const HINTS: readonly (readonly [RegExp, string])[] = [
  [/^(?:QueueDoesNotExist|\S*NonExistentQueue)/, " Check the queue's name, and the client's region and account."],
  [/^\S*AccessDenied/, " Check the IAM policy of the client's credentials."],
]
