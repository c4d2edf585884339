import {
  type Codec,
  type Envelope,
  type FailedSend,
  type NewEvent,
  type OutgoingMessage,
  type Producer,
  SendError,
  type SendOptions,
  type SendReceipt,
  type SendResult,
  SettleqError,
  type Sink,
  type Transaction,
} from '../ports/index.ts'
import { envelopeFlaw } from './codecs.ts'
import { describeError, summarise } from './describe-error.ts'
import { durationOption, isRecord } from './options.ts'
import { type Destination, isTracing, traceSend } from './tracing.ts'

/** A place that events can be sent to. */
export interface Target extends Destination {
  readonly sink: Sink
  readonly codec: Codec
}

export interface EncodingOptions {
  /** Stands in for `JSON.stringify`, for events whose numbers must keep all their digits. */
  readonly stringify?: Parameters<Codec['encode']>[1]
}

export function createSender(targetFor: (queue: string | undefined) => Target): Producer {
  return {
    send: async (event, options) => (await sendEvents(targetFor(options?.queue), [event], options))[0] as SendReceipt,
    sendBatch: async (events, options) => sendEvents(targetFor(options?.queue), events, options),
  }
}

/** Checks every event before any is sent, so that a bad one never leaves a batch half sent. */
export function sendEvents(
  target: Target,
  events: readonly NewEvent[],
  options: SendOptions & EncodingOptions = {},
): Promise<SendReceipt[]> {
  const { sink, codec } = target
  for (const feature of ['unique', 'tx'] as const) {
    if (options[feature] && !sink.supports?.[feature]) {
      throw new SettleqError('UNSUPPORTED', `Queue "${target.name}" (${target.kind}) cannot send with ${feature}.`)
    }
  }
  if (!Array.isArray(events)) throw new SettleqError('INVALID_EVENT', 'sendBatch takes an array of events.')
  const delayMs = options.delay === undefined ? undefined : durationOption('delay', options.delay)
  const place = (index: number): string => (events.length > 1 ? `The event at index ${index}` : 'The event')
  const now = timestamp()
  const envelopes = events.map((event, index) => {
    const complete = completeEvent(event, now)
    const flaw = envelopeFlaw(complete)
    if (flaw) throw new SettleqError('INVALID_EVENT', `${place(index)} is not valid: ${flaw}.`)
    return complete
  })

  const encode = (envelope: Envelope, index: number): OutgoingMessage => {
    let message: OutgoingMessage
    try {
      const key = envelope.key ?? codec.keyOf?.(envelope.payload)
      message = { body: codec.encode(envelope, options.stringify), key, delayMs, envelope, unique: options.unique }
    } catch (cause) {
      const why = summarise(describeError(cause))
      throw new SettleqError('INVALID_EVENT', `${place(index)} cannot be encoded: ${why}`, { cause })
    }
    const refusal = sink.refusal?.(message)
    if (refusal) throw new SettleqError('MESSAGE_REFUSED', `${place(index)} cannot go to "${target.name}": ${refusal}`)
    return message
  }
  const send = async (): Promise<SendReceipt[]> =>
    receipts(target, envelopes, await sendEach(sink, envelopes.map(encode), options.tx))
  return isTracing() ? traceSend(target, envelopes, send) : send()
}

/** A result for each message, even when the sink rejects. */
export async function sendEach(
  sink: Sink,
  messages: readonly OutgoingMessage[],
  tx?: Transaction,
): Promise<readonly SendResult[]> {
  try {
    const results = messages.length === 0 ? [] : await sink.send(messages, tx)
    if (results?.length === messages.length) return results
    throw new SettleqError('ADAPTER_FAILED', 'A sink must resolve with one result for each message.')
  } catch (error) {
    return messages.map(() => ({ ok: false, error }))
  }
}

function completeEvent(event: NewEvent, now: string): Envelope {
  if (!isRecord(event)) return event
  const complete: NewEvent = { event_id: undefined, ...event }
  complete.event_id ??= crypto.randomUUID()
  complete.occurred_at ??= now
  return complete as Envelope
}

function receipts({ name }: Target, envelopes: readonly Envelope[], results: readonly SendResult[]): SendReceipt[] {
  const failed: FailedSend[] = []
  const all = envelopes.map(({ event_id }, index) => {
    const result = results[index] as SendResult
    if (!result.ok) failed.push({ index, event_id, error: result.error })
    return { event_id, duplicate: result.ok && result.duplicate === true }
  })
  if (failed.length === 0) return all
  const why = summarise(describeError(failed[0]?.error))
  throw new SendError(`${failed.length} of ${all.length} events did not reach queue "${name}": ${why}`, failed)
}

let lastStamp = { ms: 0, text: '' }

// Formatting a date costs more than the rest of a send.
function timestamp(): string {
  const ms = Date.now()
  if (ms !== lastStamp.ms) lastStamp = { ms, text: new Date(ms).toISOString() }
  return lastStamp.text
}
