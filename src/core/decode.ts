import { type BatchAdapter, type Codec, type Envelope, type Message, SettleqError } from '../ports/index.ts'
import { envelopeFlaw } from './codecs.ts'

export interface Decoding {
  readonly queue: string
  readonly codec: Codec
  readonly annotate?: BatchAdapter['annotate']
}

/** The event in a message, with what its broker knows of it. Throws if the body does not decode. */
export function decodeEvent(message: Message, { queue, codec, annotate }: Decoding): Envelope {
  const event = codec.decode(message, queue)
  const flaw = envelopeFlaw(event)
  if (flaw) throw new SettleqError('UNDECODABLE', `The codec gave no envelope: ${flaw}.`)
  if (message.key !== undefined) event.key ??= message.key
  return annotate ? annotate(event, message) : event
}
