import { type Codec, type Envelope, type Message, type NewDeadLetter, SettleqError } from '../ports/index.ts'
import { buildDeadLetter } from './dead-letter.ts'
import { decodeEvent } from './decode.ts'

/** The letter for a message that the broker itself moved from `queue` to its DLQ. */
export function brokerLetter(queue: string, codec: Codec, message: Message): NewDeadLetter {
  const error = new SettleqError(
    'MOVED_BY_BROKER',
    'The broker moved it to the dead-letter queue: its deliveries ran out before any outcome was stored.',
  )
  return buildDeadLetter({ queue, message, event: eventIfAny(queue, codec, message), reason: 'broker', error })
}

function eventIfAny(queue: string, codec: Codec, message: Message): Envelope | undefined {
  try {
    return decodeEvent(message, { queue, codec })
  } catch {
    return undefined
  }
}
