import type { StandardSchemaV1 } from '@standard-schema/spec'
import {
  type AnyConsumer,
  type Clock,
  ConsumerError,
  type Context,
  type EmitOptions,
  type Envelope,
  ERROR_CODES,
  type Handler,
  type HandlerSite,
  type QueueBinding,
  SendError,
  SettleqError,
  type Sink,
} from '../ports/index.ts'
import { throwIfFailure } from './classify.ts'
import { envelope } from './codecs.ts'
import { isThenable } from './observer.ts'
import { durationOption, invalidOption, nameOption } from './options.ts'
import { type RetryPolicy, retryPolicy } from './policy.ts'
import { sendEvents } from './producer.ts'
import { digest } from './text.ts'
import { Timeouts } from './timeouts.ts'

type Run = (event: Envelope, ctx: Context<unknown>) => unknown

/** A consumer made ready for one queue. */
export interface Route {
  readonly consumer: AnyConsumer
  readonly policy: RetryPolicy
  readonly timeouts: Timeouts
  /** Validation, the handler and `emit`, each only if the consumer has it. */
  readonly run: Run
}

export interface RouteSetting extends Omit<HandlerSite, 'consumer' | 'emits' | 'timeoutMs'> {
  readonly clock: Clock
  readonly policy: RetryPolicy
  /** Lets the runtime accept its own kinds of destination for `emit.to`. */
  toSink(destination: Sink | QueueBinding): Sink
}

const DEFAULT_TIMEOUT_MS = 300_000
const MOST_ISSUES = 5

export function createRoute(consumer: AnyConsumer, setting: RouteSetting): Route {
  const name = nameOption('The name of a consumer', consumer?.name)
  const { schema, emit, timeout = DEFAULT_TIMEOUT_MS } = consumer
  const { queue, database, observer, sinkFor } = setting
  const timeoutMs = durationOption(`The timeout of consumer "${name}"`, timeout, 1)
  const handle = consumer.handle as Handler
  if (typeof handle !== 'function') throw invalidOption(`The handle of consumer "${name}"`, 'a function', handle)

  let run: Run =
    handle.attach?.({ queue, database, observer, sinkFor, timeoutMs, consumer: name, emits: !!emit }) ??
    handle.bind(consumer)
  if (schema) run = validating(name, schema, run)
  if (emit) run = emitting(name, emit as EmitOptions, setting, run)
  return {
    consumer,
    policy: retryPolicy(consumer.retry, setting.policy),
    timeouts: new Timeouts(setting.clock, timeoutMs),
    run,
  }
}

function validating(name: string, schema: StandardSchemaV1, next: Run): Run {
  const standard = schema['~standard']
  if (!standard?.validate) throw invalidOption(`The schema of consumer "${name}"`, 'a Standard Schema', schema)
  return (event, ctx) => {
    const proceed = (result: StandardSchemaV1.Result<unknown>): unknown => {
      if (result.issues) throw invalidPayload(result.issues.slice(0, MOST_ISSUES))
      event.payload = result.value
      return next(event, ctx)
    }
    const result = standard.validate(event.payload)
    return isThenable(result) ? result.then(proceed) : proceed(result)
  }
}

function invalidPayload(issues: readonly StandardSchemaV1.Issue[]): SettleqError {
  const pathOf = ({ path = [] }: StandardSchemaV1.Issue): string =>
    ['payload', ...path.map((step) => String(typeof step === 'object' ? step.key : step))].join('.')
  return new SettleqError('INVALID_PAYLOAD', `The schema refuses ${[...new Set(issues.map(pathOf))].join(', ')}.`, {
    cause: { name: 'SchemaIssues', message: issues.map((issue) => `${pathOf(issue)}: ${issue.message}`).join('\n') },
  })
}

function emitting(name: string, emit: EmitOptions, { queue, toSink }: RouteSetting, next: Run): Run {
  const { to, codec = envelope() } = emit
  const topic = nameOption(`emit.topic of consumer "${name}"`, emit.topic)
  const fixed = typeof to === 'function' ? undefined : toSink(to)
  return async (event, ctx) => {
    // Read before the handler can change them.
    const { event_id: sourceId, key } = event
    const payload = throwIfFailure(await next(event, ctx))
    if (payload === undefined) return
    ctx.signal.throwIfAborted()
    const sink = fixed ?? toSink((to as (deps: unknown) => Sink)(ctx.deps))
    // The same on every retry, so that the next consumer can tell a repeat.
    const event_id = digest(JSON.stringify([queue, name, sourceId]))
    try {
      await sendEvents({ name: topic, kind: 'emit', sink, codec }, [{ event_id, topic, payload, key }])
    } catch (error) {
      throw emitFailure(error)
    }
  }
}

function emitFailure(error: unknown): unknown {
  if (error instanceof SendError) return error.cause
  const hopeless: readonly string[] = [ERROR_CODES.INVALID_EVENT, ERROR_CODES.MESSAGE_REFUSED]
  if (!(error instanceof SettleqError) || !hopeless.includes(error.code)) return error
  return ConsumerError.permanent("The handler's result cannot be emitted.", { cause: error })
}
