import type { Envelope, Message, Subject } from '../ports/index.ts'

/** One message on its way from a queue to its settlement. */
export class Delivery {
  readonly message: Message
  /** Set once the body has decoded. */
  event: Envelope | undefined = undefined
  consumer: string | undefined = undefined
  /** The key that it must not run beside. */
  key: string | undefined = undefined
  startedAt: number = 0
  /** After a timeout: resolves when the handler really ends. */
  lingering: Promise<unknown> | undefined = undefined
  /** Why the signal aborted, if it did. */
  abortReason: Error | undefined = undefined
  #controller: AbortController | undefined = undefined

  constructor(message: Message) {
    this.message = message
  }

  // Made on first use: a controller costs more than the rest of a delivery.
  get signal(): AbortSignal {
    this.#controller ??= new AbortController()
    if (this.abortReason) this.#controller.abort(this.abortReason)
    return this.#controller.signal
  }

  abort(reason: Error): void {
    this.abortReason ??= reason
    this.#controller?.abort(this.abortReason)
  }

  subject(queue: string): Subject {
    const { message, event, consumer } = this
    return {
      queue,
      messageId: message.id,
      attempt: message.attempt,
      consumer,
      topic: event?.topic,
      eventId: event?.event_id,
    }
  }
}
