import type { Span } from '@opentelemetry/api'
import {
  type AnyConsumer,
  ConsumerError,
  type Envelope,
  type Producer,
  type Settlement,
  SettleqError,
} from '../ports/index.ts'
import { classify } from './classify.ts'
import { HandlerContext } from './context.ts'
import { buildDeadLetter } from './dead-letter.ts'
import { type Decoding, decodeEvent } from './decode.ts'
import type { Delivery } from './delivery.ts'
import { loggable } from './logging.ts'
import { isThenable } from './observer.ts'
import { CRASHES_BEFORE_DEAD_LETTER, decide, HANDLED, type Outcome } from './policy.ts'
import type { Processor } from './processor.ts'
import { createRoute, type Route, type RouteSetting } from './route.ts'
import { createRouter, type Router } from './routing.ts'
import { cleanText } from './text.ts'
import { endSpan, isTracing, traceProcess, untraced } from './tracing.ts'

export interface PipelineSetting extends RouteSetting, Decoding {
  /** The adapter's kind. */
  readonly kind: string
  readonly consumers: readonly AnyConsumer[]
  readonly deps: unknown
  readonly send: Producer['send']
  readonly ackUnroutable: boolean
}

/** One queue's way with a message: decode, route, handle, classify, decide. */
export class Pipeline implements Processor {
  readonly queue: string
  /** The most attempts that any message of the queue can get. */
  readonly maxAttempts: number
  readonly #setting: PipelineSetting
  readonly #routes: ReadonlyMap<string | undefined, Route>
  readonly #router: Router<Route>

  constructor(setting: PipelineSetting) {
    const routes = setting.consumers.map((consumer) => createRoute(consumer, setting))
    this.queue = setting.queue
    this.#setting = setting
    this.#routes = new Map(routes.map((route) => [route.consumer.name, route]))
    this.#router = createRouter(setting.queue, routes)
    // An event that no consumer takes follows the application's policy.
    const retriesUnroutable = !setting.ackUnroutable && !this.#router('')
    this.maxAttempts = Math.max(
      ...[...routes, ...(retriesUnroutable ? [setting] : [])].map(({ policy }) => policy.maxAttempts),
    )
    if (this.#routes.size < routes.length) {
      throw new SettleqError('INVALID_OPTION', `Two consumers of queue "${setting.queue}" have the same name.`)
    }
  }

  keyOf(delivery: Delivery, brokerHasKeys: boolean): string | undefined {
    if (brokerHasKeys && !this.#setting.codec.keyOf) return undefined
    this.#decode(delivery)
    return delivery.event?.key ?? undefined
  }

  process<D extends Delivery>(delivery: D, done: (delivery: D, outcome: Outcome) => void): void {
    const undecodable = this.#decode(delivery)
    const { event, message } = delivery
    const route = event && this.#router(event.topic)
    delivery.consumer = route?.consumer.name

    if ((message.crashes ?? 0) >= CRASHES_BEFORE_DEAD_LETTER) done(delivery, crashed())
    else if (!event) done(delivery, undecodable as Outcome)
    else if (!route) done(delivery, this.#setting.ackUnroutable ? HANDLED : unroutable(event))
    else if (!isTracing()) this.#run(route, delivery, event, done)
    else {
      const from = { name: this.queue, kind: this.#setting.kind }
      traceProcess(from, message, event, (span) => this.#run(route, delivery, event, done, span))
    }
  }

  conclude(delivery: Delivery, outcome: Outcome): Settlement {
    const { queue, observer } = this.#setting
    const { message, consumer } = delivery
    const error = 'error' in outcome ? outcome.error : undefined
    const { policy } = this.#routes.get(consumer) ?? this.#setting
    const verdict = decide(outcome, message.attempt, policy, Math.random())
    if (verdict.kind === 'ack') return { kind: 'ack', message }
    const event = this.#asDelivered(delivery)
    if (verdict.kind === 'dead-letter') {
      const letter = buildDeadLetter({ queue, message, event, consumer, reason: verdict.reason, error })
      return { kind: 'dead-letter', message, letter }
    }
    const { kind, delayMs } = verdict
    const subject = delivery.subject(queue)
    if (kind === 'retry') observer({ type: 'retry', subject, error, delayMs })
    else if (delayMs > 0) observer({ type: 'postponed', subject, delayMs })
    return { kind, message, delayMs }
  }

  close(): void {
    for (const { timeouts } of this.#routes.values()) timeouts.clear()
  }

  /** Sets `delivery.event`, or gives the outcome of a body that does not decode. */
  #decode(delivery: Delivery): Outcome | undefined {
    if (delivery.event) return undefined
    try {
      delivery.event = decodeEvent(delivery.message, this.#setting)
      return undefined
    } catch (error) {
      return { kind: 'permanent', reason: 'undecodable', error }
    }
  }

  // The handler had the event and may have changed it.
  #asDelivered(delivery: Delivery): Envelope | undefined {
    delivery.event = undefined
    this.#decode(delivery)
    return delivery.event
  }

  #run<D extends Delivery>(
    route: Route,
    delivery: D,
    event: Envelope,
    done: (delivery: D, outcome: Outcome) => void,
    span?: Span,
  ): void {
    const { queue, clock, observer, deps, send } = this.#setting
    const { consumer, timeouts } = route
    const ctx = new HandlerContext(delivery, deps, send)

    const finish = (failed: boolean, result: unknown): void => {
      const snoozedMs = HandlerContext.snoozedMs(ctx)
      const outcome: Outcome =
        snoozedMs !== undefined
          ? { kind: 'postponed', delayMs: snoozedMs }
          : failed || ConsumerError.is(result)
            ? classify(result, consumer.classify)
            : HANDLED
      const ms = clock.now() - delivery.startedAt
      observer({ type: 'ran', queue, consumer: consumer.name, ms, ok: outcome === HANDLED })
      if (span) {
        endSpan(span, 'error' in outcome ? loggable(outcome.error) : undefined)
        untraced(() => done(delivery, outcome))
      } else done(delivery, outcome)
    }

    let result: unknown
    let threw = false
    try {
      result = route.run(event, ctx)
    } catch (error) {
      result = error
      threw = true
    }
    if (threw || !isThenable(result)) {
      finish(threw, result)
      return
    }

    const timed = {
      startedAt: delivery.startedAt,
      expire(): void {
        const error = new SettleqError('TIMEOUT', `The handler did not end within ${timeouts.limitMs} ms.`)
        delivery.lingering = ended
        delivery.abort(error)
        finish(true, ConsumerError.transient(error.message, { code: error.code }))
      },
    }
    timeouts.add(timed)
    const ended = Promise.resolve(result).then(
      (value) => timeouts.remove(timed) && finish(false, value),
      (error: unknown) => timeouts.remove(timed) && finish(true, error),
    )
  }
}

function crashed(): Outcome {
  const error = new SettleqError(
    'CRASHED',
    `It ended the process ${CRASHES_BEFORE_DEAD_LETTER} times while running alone.`,
  )
  return { kind: 'permanent', reason: 'crashed', error }
}

function unroutable({ topic }: Envelope): Outcome {
  const error = new SettleqError('UNROUTABLE', `No consumer takes the topic ${cleanText(topic, 256)}.`)
  return { kind: 'transient', reason: 'unroutable', error }
}
