import type { Context, Duration, Message, Producer } from '../ports/index.ts'
import type { Delivery } from './delivery.ts'
import { durationOption } from './options.ts'

/** Unwinds a handler that snoozed. The context remembers the snooze, so catching this changes nothing. */
class Snoozed extends Error {
  override readonly name: string = 'Snoozed'
}

export class HandlerContext<Deps> implements Context<Deps> {
  readonly attempt: number
  readonly deps: Deps
  readonly message: Message
  readonly send: Producer['send']
  declare readonly signal: AbortSignal
  readonly #delivery: Delivery
  #snoozedMs: number | undefined = undefined

  // An own property rather than the prototype's, so that `{ ...ctx }` keeps the signal.
  static readonly #signal: PropertyDescriptor = {
    enumerable: true,
    get(this: HandlerContext<unknown>): AbortSignal {
      return this.#delivery.signal
    },
  }

  constructor(delivery: Delivery, deps: Deps, send: Producer['send']) {
    this.attempt = delivery.message.attempt
    this.deps = deps
    this.message = delivery.message
    this.send = send
    this.#delivery = delivery
    Object.defineProperty(this, 'signal', HandlerContext.#signal)
  }

  readonly snooze = (duration: Duration): never => {
    this.#snoozedMs = durationOption('The duration of a snooze', duration, 1)
    const snoozed = new Snoozed('The handler snoozed its message.')
    // So that a handler which catches this and goes on commits and emits nothing.
    this.#delivery.abort(snoozed)
    throw snoozed
  }

  static snoozedMs(ctx: HandlerContext<unknown>): number | undefined {
    return ctx.#snoozedMs
  }
}
