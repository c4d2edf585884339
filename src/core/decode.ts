import { type BatchAdapter, type Codec, type Envelope, type Message, SettleqError } from '../ports/index.ts'
import { isName } from './options.ts'

export interface Decoding {
  readonly queue: string
  readonly codec: Codec
  readonly annotate?: BatchAdapter['annotate']
}

/** The event in a message, with what its broker knows of it. Throws if the body does not decode. */
export function decodeEvent(message: Message, { queue, codec, annotate }: Decoding): Envelope {
  const event = codec.decode(message, queue)
  if (!isName(event?.event_id) || !isName(event.topic)) {
    throw new SettleqError('UNDECODABLE', 'The codec gave no event_id or no topic.')
  }
  if (message.key !== undefined) event.key ??= message.key
  return annotate ? annotate(event, message) : event
}
