import { systemClock } from '../core/clock.ts'
import { splitBatches } from '../core/split.ts'
import { Batcher } from '../engine/batcher.ts'
import { type ConsumerError, type OutgoingMessage, type SendResult, SettleqError } from '../ports/index.ts'
import { packAttributes } from './attributes.ts'
import { type BatchResponse, entryErrors } from './sdk.ts'
import { isHopeless, toConsumerError } from './send-errors.ts'
import { noteFor } from './sqs-message.ts'
import { bodyText, ENTRIES_IN_A_BATCH, refused, sizeOf, type WireMessage } from './wire.ts'

const CALLS_AT_ONCE = 16

/** What differs between a queue and a topic. */
export interface Destination {
  /** Such as `SQS queue "jobs"`. */
  readonly label: string
  readonly fifo: boolean
  readonly batchBytes: number
  readonly longestDelaySeconds: number
  readonly retryDelayMs?: number
  /** Sent with every message. They win over the message's own. */
  readonly attributes?: OutgoingMessage['attributes']
  messageBytes(): number
  idsOf(message: OutgoingMessage): Pick<WireMessage, 'groupId' | 'deduplicationId'>
  /** One batch call, with each message's index as its id. */
  call(messages: readonly WireMessage[]): Promise<BatchResponse>
}

interface Pending {
  readonly wire: WireMessage
  /** The FIFO groups in which an earlier message of the same `send` may yet be sent again. */
  readonly heldBack: Set<string | undefined>
  resolve(error: ConsumerError | undefined): void
}

/** Sends to a queue or a topic in batches, which callers share, and gives each message its own result. */
export class BatchSender {
  readonly #to: Destination
  readonly #batcher: Batcher<Pending>

  constructor(destination: Destination) {
    this.#to = destination
    this.#batcher = new Batcher({
      clock: systemClock,
      maxSize: ENTRIES_IN_A_BATCH,
      // Calls that overlap can arrive in either order.
      maxInFlight: destination.fifo ? 1 : CALLS_AT_ONCE,
      lingerMs: 0,
      write: async (items) => {
        const limits = { maxCount: ENTRIES_IN_A_BATCH, maxBytes: destination.batchBytes }
        for (const batch of splitBatches(items, { ...limits, sizeOf: ({ wire }) => sizeOf(wire) })) {
          await this.#write(batch)
        }
      },
    })
  }

  refusal(message: OutgoingMessage): string | undefined {
    try {
      this.#toWire(message)
      return undefined
    } catch (error) {
      return (error as Error).message
    }
  }

  send(messages: readonly OutgoingMessage[]): Promise<SendResult[]> {
    const heldBack: Pending['heldBack'] = new Set()
    const sendOne = async (message: OutgoingMessage): Promise<SendResult> => {
      try {
        const error = await this.sendWire({ ...this.#toWire(message), ...this.#to.idsOf(message) }, heldBack)
        return error ? { ok: false, error } : { ok: true }
      } catch (error) {
        return { ok: false, error: this.#classed(error) }
      }
    }
    return Promise.all(messages.map(sendOne))
  }

  /** Resolves with why it was not sent, or with nothing. */
  sendWire(wire: WireMessage, heldBack: Pending['heldBack'] = new Set()): Promise<ConsumerError | undefined> {
    return new Promise((resolve) => this.#batcher.add({ wire, heldBack, resolve }))
  }

  flush(): Promise<void> {
    return this.#batcher.flush()
  }

  #toWire({ body, attributes, delayMs = 0 }: OutgoingMessage): WireMessage {
    const { label, longestDelaySeconds, attributes: fixed, messageBytes } = this.#to
    // Left out, the queue's own default applies.
    const delaySeconds = Math.ceil(delayMs / 1000) || undefined
    if (delaySeconds && delaySeconds > longestDelaySeconds) {
      const limit = longestDelaySeconds > 0 ? ` by more than ${longestDelaySeconds} seconds` : ''
      throw refused(`${label} cannot delay a message${limit}.`)
    }
    const text = bodyText(body)
    // The fixed ones come first to keep their places, and last to keep their values.
    const wire = {
      body: text,
      attributes: packAttributes({ ...fixed, ...attributes, ...fixed }, noteFor(text)),
      delaySeconds,
    }
    // A filter policy cannot see into the note, and would drop the message in silence.
    if (Object.keys(fixed ?? {}).some((name) => !Object.hasOwn(wire.attributes, name))) {
      throw refused('Its own attributes need one of the ten places, and messageAttributes takes them all.')
    }
    const bytes = sizeOf(wire)
    if (bytes > messageBytes()) throw refused(`It has ${bytes} bytes, and the limit is ${messageBytes()}.`)
    return wire
  }

  async #write(items: readonly Pending[]): Promise<void> {
    const batch: Pending[] = []
    for (const item of items) {
      if (!item.heldBack.has(item.wire.groupId)) batch.push(item)
      else this.#finish(item, new SettleqError('SEND_FAILED', 'An earlier message of its group was not sent.'))
    }
    if (batch.length === 0) return
    let errors: unknown[]
    try {
      errors = entryErrors(batch.length, await this.#to.call(batch.map(({ wire }) => wire)))
    } catch (error) {
      if (batch.length > 1 && isHopeless(error)) {
        // One message can fail the whole call. Sent singly, it takes no neighbour with it.
        for (const item of batch) await this.#write([item])
        return
      }
      errors = batch.map(() => error ?? 'The client gave no reason.')
    }
    for (const [index, item] of batch.entries()) this.#finish(item, errors[index])
  }

  #finish({ wire, heldBack, resolve }: Pending, error: unknown): void {
    const failure = error === undefined ? undefined : this.#classed(error)
    if (failure?.kind === 'transient' && this.#to.fifo) heldBack.add(wire.groupId)
    resolve(failure)
  }

  #classed(error: unknown): ConsumerError {
    return toConsumerError(this.#to.label, error, this.#to.retryDelayMs)
  }
}
