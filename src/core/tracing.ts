import { context, propagation, ROOT_CONTEXT, type Span, SpanKind, SpanStatusCode, trace } from '@opentelemetry/api'
import type { Envelope, ErrorDetail, Message } from '../ports/index.ts'

// Where the API keeps what an SDK registered. Asking it directly is what makes tracing free when unused.
const REGISTRY = Symbol.for('opentelemetry.js.api.1')
const TRACEPARENT = /^[\da-f]{2}-([\da-f]{32})-/

/** The queue that a span is about. */
export interface Destination {
  readonly name: string
  /** The adapter's kind. */
  readonly kind: string
}

export function isTracing(): boolean {
  return (globalThis as { [REGISTRY]?: { trace?: unknown } })[REGISTRY]?.trace !== undefined
}

/** Runs `send` in a producer span, with the span written into each event's `meta`. */
export function traceSend<Result>(to: Destination, events: Envelope[], send: () => Promise<Result>): Promise<Result> {
  const span = trace.getTracer('settleq').startSpan(`send ${to.name}`, {
    kind: SpanKind.PRODUCER,
    attributes: {
      ...conventions(to, 'send'),
      ...(events.length === 1
        ? { 'messaging.message.id': events[0]?.event_id }
        : { 'messaging.batch.message_count': events.length }),
    },
  })
  const active = trace.setSpan(context.active(), span)
  const carrier: Record<string, string> = {}
  propagation.inject(active, carrier)
  for (const event of events) event.meta = { ...event.meta, ...carrier }
  return context.with(active, send).then(
    (result) => {
      span.end()
      return result
    },
    (error: unknown) => {
      endSpan(span, { name: error instanceof Error ? error.name : 'NonError', message: 'The send failed.' })
      throw error
    },
  )
}

/** Calls `run` in a consumer span whose parent is the span that sent the event. The caller ends the span. */
export function traceProcess(from: Destination, message: Message, event: Envelope, run: (span: Span) => void): void {
  // Not the active context: a slot is started by whichever message left it.
  const parent = propagation.extract<Record<string, unknown>>(ROOT_CONTEXT, event.meta ?? {}, {
    keys: Object.keys,
    get: (meta, name) => (typeof meta[name] === 'string' ? meta[name] : undefined),
  })
  const attributes = {
    ...conventions(from, 'process'),
    'messaging.message.id': event.event_id,
    'settleq.topic': event.topic,
    'settleq.attempt': message.attempt,
  }
  const span = trace
    .getTracer('settleq')
    .startSpan(`process ${from.name}`, { kind: SpanKind.CONSUMER, attributes }, parent)
  context.with(trace.setSpan(parent, span), run, undefined, span)
}

/** Runs our own work, such as the next fetch, outside the trace of the message that led to it. */
export function untraced(work: () => void): void {
  context.with(ROOT_CONTEXT, work)
}

export function endSpan(span: Span, failure: ErrorDetail | undefined): void {
  if (failure) {
    span.setAttribute('error.type', failure.code ?? failure.name)
    span.setStatus({ code: SpanStatusCode.ERROR, message: failure.message })
  }
  span.end()
}

export function traceIdOf(event: Envelope | undefined): string | null {
  const parent = event?.meta?.traceparent
  return (typeof parent === 'string' && TRACEPARENT.exec(parent)?.[1]) || null
}

function conventions({ name, kind }: Destination, operation: 'send' | 'process'): Record<string, string> {
  return {
    'messaging.system': kind === 'sqs' ? 'aws_sqs' : kind,
    'messaging.destination.name': name,
    'messaging.operation.name': operation,
    'messaging.operation.type': operation,
  }
}
