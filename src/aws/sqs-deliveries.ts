import { systemClock } from '../core/clock.ts'
import { describeError } from '../core/describe-error.ts'
import { type AdapterContext, type Message, type SettleFailure, type Settlement, SettleqError } from '../ports/index.ts'
import { packAttributes, unpackAttributes } from './attributes.ts'
import type { BatchSender } from './batch-sender.ts'
import type { SqsApi } from './sqs-api.ts'
import { type Receipt, readMessage } from './sqs-message.ts'

export const LONGEST_DELAY_SECONDS = 900
// Twelve hours from the receive, less a margin for the call's own journey: SQS refuses a second more.
export const LONGEST_HIDING_SECONDS = 43_200 - 60

const MOST_REMEMBERED = 100_000
const STALE_RECEIPT = /ReceiptHandleIsInvalid|MessageNotInflight|InvalidParameterValue.*ReceiptHandle/

interface Step {
  readonly message: Message
  readonly receipt: Receipt
  /** For how long to hide it. Absent, it is deleted. */
  readonly hideSeconds?: number
}

/** The messages that we hold of one queue, from their receive to their settlement. */
export class SqsDeliveries {
  context: AdapterContext = { clock: systemClock, observer: () => {}, leaseMs: 30_000 }
  readonly #api: SqsApi
  readonly #sender: BatchSender
  readonly #receipts = new WeakMap<Message, Receipt>()
  /** By `MessageId`, the deliveries that SQS counted but that were no attempts, where no copy can say so. */
  readonly #unused = new Map<string | undefined, number>()

  constructor(api: SqsApi, sender: BatchSender) {
    this.#api = api
    this.#sender = sender
  }

  receiptOf(message: Message): Receipt | undefined {
    return this.#receipts.get(message)
  }

  async receive(max: number, waitSeconds: number): Promise<Message[]> {
    const { clock, leaseMs } = this.context
    const leaseSeconds = this.#leaseSeconds
    const requestedAt = clock.now()
    const received = (await this.#api.receive(max, waitSeconds, leaseSeconds)).map((raw) => {
      const { message, note } = readMessage(raw, this.#api.fifo, this.#unused.get(raw.MessageId) ?? 0)
      this.#receipts.set(message, { raw, note, requestedAt, visibleAt: requestedAt + leaseSeconds * 1000 })
      return message
    })
    // SQS does not say when in the poll a lease began, so it counts from the request. If little is left, renew it first.
    const askedAt = clock.now()
    const lost =
      askedAt - requestedAt > (2 * leaseMs) / 3 ? await this.extend(received).catch(() => undefined) : undefined
    // The rest of a lost message's FIFO group must not overtake it.
    const ours = received.filter(
      (message) => !lost?.some((gone) => gone === message || (gone.key && gone.key === message.key)),
    )
    for (const message of ours) Object.defineProperty(message, 'leasedAt', { value: lost ? askedAt : requestedAt })
    return this.#withoutSnoozing(ours)
  }

  async settle(settlements: readonly Settlement[]): Promise<SettleFailure[]> {
    const plans = await Promise.all(settlements.map((settlement) => this.#plan(settlement)))
    const steps = plans.filter((plan) => 'receipt' in plan)
    const failures = [...plans.filter((plan) => 'lost' in plan), ...(await this.#carryOut(steps))]
    const failed = new Set(failures.map(({ message }) => message))
    for (const settlement of settlements) if (!failed.has(settlement.message)) this.#count(settlement)
    return failures
  }

  /** Resolves with the messages that are no longer ours, or soon will not be. */
  async extend(messages: readonly Message[]): Promise<Message[]> {
    const { clock, observer, leaseMs } = this.context
    const hideSeconds = this.#leaseSeconds
    const steps: Step[] = []
    const lost: Message[] = []
    for (const message of messages) {
      const receipt = this.#receipts.get(message)
      if (receipt && this.#secondsLeft(receipt) >= hideSeconds) steps.push({ message, receipt, hideSeconds })
      else lost.push(message)
    }
    const failures = await this.#carryOut(steps)
    const errors = failures.flatMap((failure) => (failure.lost ? [] : [failure.error]))
    if (errors.length > 0 && errors.length === messages.length) throw errors[0]
    // To reject would let the leases that were renewed run out too. One that failed has until the next renewal.
    if (errors.length > 0) observer({ type: 'fault', operation: 'extend', queue: this.#api.name, error: errors[0] })
    for (const { message, lost: taken } of failures) {
      const { visibleAt } = this.#receipts.get(message) as Receipt
      if (taken || visibleAt - clock.now() < leaseMs / 2) lost.push(message)
    }
    return lost
  }

  get #leaseSeconds(): number {
    return Math.ceil(this.context.leaseMs / 1000)
  }

  #secondsLeft({ requestedAt }: Receipt): number {
    return Math.max(0, LONGEST_HIDING_SECONDS - Math.ceil((this.context.clock.now() - requestedAt) / 1000))
  }

  /** Sends on those whose snooze is longer than SQS can delay, and is not over. */
  async #withoutSnoozing(messages: readonly Message[]): Promise<Message[]> {
    const { clock, observer } = this.context
    const due: Message[] = []
    const early: Settlement[] = []
    for (const message of messages) {
      const { note, raw } = this.#receipts.get(message) as Receipt
      const delayMs = (note.until ?? 0) - clock.now()
      const snoozing = delayMs > 0 && !this.#api.fifo && !raw.Attributes?.DeadLetterQueueSourceArn
      if (snoozing) early.push({ kind: 'release', message, delayMs })
      else due.push(message)
    }
    // One that cannot be sent on comes back after its lease, and is tried again then.
    for (const failure of await this.settle(early)) {
      if (!failure.lost) observer({ type: 'fault', operation: 'snooze', queue: this.#api.name, error: failure.error })
    }
    return due
  }

  async #plan(settlement: Settlement): Promise<Step | SettleFailure> {
    const { message } = settlement
    const receipt = this.#receipts.get(message)
    if (settlement.kind === 'dead-letter') {
      return { message, lost: false, error: new SettleqError('UNSUPPORTED', 'An SQS queue stores no dead letters.') }
    }
    if (!receipt) return { message, lost: true }
    // Even with an old receipt: the work is done, and the delete may yet spare a second run.
    if (settlement.kind === 'ack' || receipt.copied) return { message, receipt }
    if (this.context.clock.now() >= receipt.visibleAt) return { message, lost: true }

    const { kind, delayMs } = settlement
    // A copy would lose its place in a FIFO group.
    if (kind === 'release' && delayMs > 0 && !this.#api.fifo) {
      const error = await this.#sendCopy(message, receipt, delayMs)
      if (error) return { message, lost: false, error }
      if (receipt.copied) return { message, receipt }
    }
    return { message, receipt, hideSeconds: Math.min(Math.ceil(delayMs / 1000), this.#secondsLeft(receipt)) }
  }

  /** Sets `copied`, unless no copy can be made. Resolves with the error of a send that is worth trying again. */
  async #sendCopy({ id, attempt }: Message, receipt: Receipt, delayMs: number): Promise<unknown> {
    const { Body = '', MessageAttributes, Attributes: system } = receipt.raw
    const seconds = Math.ceil(delayMs / 1000)
    const until = seconds > LONGEST_DELAY_SECONDS ? Math.ceil(this.context.clock.now() + delayMs) : undefined
    const { attributes, note } = unpackAttributes(MessageAttributes)
    const copy = {
      body: Body,
      attributes: packAttributes(attributes, { id, attempts: attempt - 1, until, literal: note.literal }),
      groupId: system?.MessageGroupId,
      delaySeconds: Math.min(seconds, LONGEST_DELAY_SECONDS),
    }
    const error = await this.#sender.sendWire(copy)
    receipt.copied = !error
    return error?.kind === 'transient' ? error : undefined
  }

  async #carryOut(steps: readonly Step[]): Promise<SettleFailure[]> {
    const askedAt = this.context.clock.now()
    const handle = ({ receipt }: Step): string => receipt.raw.ReceiptHandle as string
    const deletes = steps.filter(({ hideSeconds }) => hideSeconds === undefined)
    const hides = steps.filter(({ hideSeconds }) => hideSeconds !== undefined)
    const errors = await Promise.all([
      this.#api.delete(deletes.map((step) => ({ ReceiptHandle: handle(step) }))),
      this.#api.hide(hides.map((step) => ({ ReceiptHandle: handle(step), VisibilityTimeout: step.hideSeconds ?? 0 }))),
    ]).then((both) => both.flat())
    return [...deletes, ...hides].flatMap(({ message, receipt, hideSeconds }, index): SettleFailure[] => {
      const error = errors[index]
      if (error) return [isStale(error.cause) ? { message, lost: true } : { message, lost: false, error }]
      // A delete with an old receipt succeeds whether or not it deleted anything.
      if (hideSeconds === undefined) return askedAt < receipt.visibleAt ? [] : [{ message, lost: true }]
      receipt.visibleAt = askedAt + hideSeconds * 1000
      return []
    })
  }

  /** Keeps a FIFO message that waited behind another, or a snooze with no copy, from paying with an attempt. */
  #count(settlement: Settlement): void {
    const { raw, copied } = this.#receipts.get(settlement.message) as Receipt
    if (settlement.kind === 'ack' || copied) this.#unused.delete(raw.MessageId)
    else if (settlement.kind === 'release' && (this.#api.fifo || settlement.delayMs > 0)) {
      this.#unused.set(raw.MessageId, (this.#unused.get(raw.MessageId) ?? 0) + 1)
      // Another process may finish the message, and then nothing would ever remove its count.
      if (this.#unused.size > MOST_REMEMBERED) this.#unused.delete(this.#unused.keys().next().value)
    }
  }
}

function isStale(error: unknown): boolean {
  const { name, message } = describeError(error)
  return STALE_RECEIPT.test(`${name} ${message}`)
}
