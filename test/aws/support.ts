import { SendMessageCommand } from '@aws-sdk/client-sqs'
import { envelope } from 'settleq'
import { SqsQueue } from 'settleq/aws'
import { createService } from 'settleq/native'
import { afterAll, onTestFinished } from 'vitest'
import { systemClock } from '../../src/core/clock.ts'
import { startAws, startProxy } from '../support/aws.ts'

export const FIFO = { FifoQueue: 'true' }

export const aws = await startAws()
afterAll(() => aws.stop())

/** A new queue, reached through a proxy of its own. */
export async function newQueue(attributes = {}, options = {}) {
  const proxy = await startProxy(aws)
  onTestFinished(() => proxy.stop())
  const created = await aws.createQueue(attributes)
  const queue = new SqsQueue(created.name, proxy.sqs, { waitTime: '1s', ...options })
  return {
    ...created,
    proxy,
    queue,
    /** Sends as another producer would. */
    put: (body, more = {}) =>
      aws.sqs.send(new SendMessageCommand({ QueueUrl: created.url, MessageBody: body, ...more })),
    entries: (action) => proxy.calls(action).flatMap(({ input }) => input.Entries),
    async size() {
      const { ready, delayed, inFlight } = await new SqsQueue(created.url, aws.sqs).depth()
      return ready + delayed + inFlight
    },
  }
}

/** Starts an adapter on a clock that the test can put forward. */
export async function startAdapter(queue, context = {}) {
  const seen = []
  let ahead = 0
  const clock = { ...systemClock, now: () => systemClock.now() + ahead }
  await queue.start({ clock, observer: (observation) => seen.push(observation), leaseMs: 30_000, ...context })
  return { seen, advance: (ms) => (ahead += ms) }
}

export function receive(queue, max = 10) {
  return queue.receive({ max, maxBytes: 1e9, signal: new AbortController().signal })
}

export async function take(queue, count) {
  const messages = []
  while (messages.length < count) messages.push(...(await receive(queue, count - messages.length)))
  return messages
}

/** A started service with one consumer on one queue. Its dead letters are in memory unless `database` is given. */
export async function serve(adapter, consumer, { entry, ...options } = {}) {
  const logs = []
  const log = (fields, message) => logs.push({ ...fields, message })
  const service = createService({
    consumers: [{ name: 'test', topic: '*', ...(typeof consumer === 'function' ? { handle: consumer } : consumer) }],
    queues: [{ adapter, codec: envelope(), ...entry }],
    database: 'memory:',
    retry: { delay: 0 },
    http: { routes: 'test', token: 'token' },
    logger: { info: log, warn: log, error: log },
    ...options,
  })
  onTestFinished(() => service.stop())
  await service.start()
  const call = async (path, body) => {
    const init = { method: body ? 'POST' : 'GET', body: body && JSON.stringify(body) }
    const headers = { authorization: 'Bearer token', 'content-type': 'application/json' }
    return (await service.fetch(new Request(`http://localhost/internal/${path}`, { ...init, headers }))).json()
  }
  return {
    service,
    logs,
    letters: async () => (await call('dead-letters')).dead_letters,
    replay: (letters) => call('dead-letters/replay', { ids: letters.map(({ id }) => id) }),
  }
}

/** A fault for a batch call: the entries that `picked` chooses fail inside an HTTP 200, and the rest go through. */
export function failEntries(picked, Code = 'InternalError', SenderFault = false) {
  return async (input, forward) => {
    const failing = input.Entries.filter(picked)
    const Entries = input.Entries.filter((entry) => !failing.includes(entry))
    const { Successful = [], Failed = [] } = Entries.length > 0 ? await forward({ ...input, Entries }) : {}
    const failed = failing.map(({ Id }) => ({ Id, Code, SenderFault, Message: 'Injected.' }))
    // AWS promises no order.
    return { Successful: Successful.toReversed(), Failed: [...Failed, ...failed] }
  }
}

export const never = () => new Promise(() => {})

export function textAttributes(count) {
  const attribute = (index) => [`a${index}`, { DataType: 'String', StringValue: `value ${index}` }]
  return Object.fromEntries(Array.from({ length: count }, (_, index) => attribute(index)))
}

export const noteOf = (text) => ({ settleq: { DataType: 'String', StringValue: text } })

/** The body that SNS gives a queue without raw delivery. */
export function notification(Message, note) {
  const MessageAttributes = note && { settleq: { Type: 'String', Value: JSON.stringify({ v: 1, ...note }) } }
  return JSON.stringify({ Type: 'Notification', MessageId: 'm', TopicArn: 'arn:', Message, MessageAttributes })
}
