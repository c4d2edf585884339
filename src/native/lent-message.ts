import type { Held } from '../engine/held.ts'
import type { Attributes, Envelope, Message } from '../ports/index.ts'

/** A message of the pull API, borrowed until it is deleted or released. */
export class LentMessage implements Message {
  readonly id: string
  /** As it was pushed or sent. */
  readonly body: unknown
  /** From 1. */
  readonly attempt: number
  readonly key: string | undefined
  readonly attributes: Attributes | undefined
  /** With a codec, the decoded event. Absent if the body does not decode: `error` then says why. */
  readonly envelope: Envelope | undefined
  readonly error: unknown
  readonly #held: Held

  constructor(held: Held) {
    const { message } = held
    this.id = message.id
    this.body = message.body
    this.attempt = message.attempt
    this.key = held.key
    this.attributes = message.attributes
    this.envelope = held.event
    this.error = held.error
    this.#held = held
  }

  /** Aborts when the lease is lost, so that another consumer may have the message. */
  get signal(): AbortSignal {
    return this.#held.signal
  }
}
