import { context, propagation, SpanKind, SpanStatusCode, trace } from '@opentelemetry/api'
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks'
import { W3CTraceContextPropagator } from '@opentelemetry/core'
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base'
import { expect, test } from 'vitest'
import { queueWith } from '../support/consumers.ts'

const exporter = new InMemorySpanExporter()
trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }))
context.setGlobalContextManager(new AsyncLocalStorageContextManager())
propagation.setGlobalPropagator(new W3CTraceContextPropagator())

test('one trace spans the send, every retry, the work inside and the dead letter', async () => {
  exporter.reset()
  const queue = queueWith(async () => {
    await Promise.resolve()
    trace.getTracer('app').startSpan('charge').end()
    JSON.parse('SECRET')
  })
  await queue.send({ topic: 't', event_id: 'e' })
  await queue.settle()

  const spans = exporter.getFinishedSpans()
  const named = (name) => spans.filter((span) => span.name === name)
  const [send] = named('send events')
  expect(new Set(spans.map((span) => span.spanContext().traceId))).toEqual(new Set([queue.deadLetters[0].trace_id]))
  expect(send.kind).toBe(SpanKind.PRODUCER)
  expect(named('process events')).toMatchObject(
    [1, 2, 3, 4].map((attempt) => ({
      kind: SpanKind.CONSUMER,
      parentSpanContext: { spanId: send.spanContext().spanId },
      status: { code: SpanStatusCode.ERROR, message: expect.not.stringContaining('SECRET') },
      attributes: { 'messaging.destination.name': 'events', 'messaging.message.id': 'e', 'settleq.attempt': attempt },
    })),
  )
  expect(named('charge')[0].parentSpanContext.spanId).toBe(named('process events')[0].spanContext().spanId)
})

test("a message with no trace does not join its neighbour's", async () => {
  exporter.reset()
  const queue = queueWith(async () => {}, { concurrency: 1 })
  for (let n = 0; n < 20; n++) queue.push({ event_id: `e${n}`, topic: 't' })
  await queue.settle()
  expect(new Set(exporter.getFinishedSpans().map((span) => span.spanContext().traceId)).size).toBe(20)
})
