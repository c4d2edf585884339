import { setTimeout as sleep } from 'node:timers/promises'
import { ConsumerError } from 'settleq'
import { Consumer, MemoryQueue, PipelineShutdownTimeoutError, PipelineStoppedError } from 'settleq/native'
import { expect, test, vi } from 'vitest'
import { deadLetters, EMPTY, events, postgresWith, signal, silent } from './support.ts'

function sourceOf(bodies, keyOf = () => undefined) {
  const queue = new MemoryQueue()
  for (const body of bodies) queue.push(body, { key: keyOf(body) })
  return { queue, consumer: new Consumer(queue, { logger: silent }) }
}

function sinkOf(errorFor = () => undefined) {
  const sink = {
    bodies: [],
    send: async (messages) =>
      messages.map(({ body }) => {
        const error = errorFor(body)
        if (!error) sink.bodies.push(body)
        return error ? { ok: false, error } : { ok: true }
      }),
  }
  return sink
}

const numbers = (count) => Array.from({ length: count }, (_, n) => n)

test('it moves a finite source in order and in batches, flushes, and resolves without the callback', async () => {
  const { queue, consumer } = sourceOf(numbers(5000))
  queue.end()
  const sink = Object.assign(sinkOf(), { flush: vi.fn() })
  const send = vi.spyOn(sink, 'send')
  const shutdown = vi.fn()
  await consumer.pipeTo(sink, { shutdown })
  expect(sink.bodies).toEqual(numbers(5000))
  expect(send.mock.calls.length).toBeLessThan(500)
  expect(sink.flush).toHaveBeenCalledOnce()
  expect(shutdown).not.toHaveBeenCalled()
})

test('a message is deleted only after the sink has it, even across a stop', async () => {
  const { queue, consumer } = sourceOf(['a'])
  const taken = Promise.withResolvers()
  const send = vi.fn(() => taken.promise)
  const piping = consumer.pipeTo({ send })
  await expect.poll(() => send).toHaveBeenCalled()
  const stopping = consumer.stop()
  expect(await queue.depth()).toMatchObject({ inFlight: 1 })
  taken.resolve([{ ok: true }])
  await Promise.all([piping, stopping])
  expect(await queue.depth()).toMatchObject({ ready: 0, inFlight: 0 })
})

test('keys stay in order through failures of the sink', async () => {
  const { queue, consumer } = sourceOf(numbers(300), (n) => `k${n % 10}`)
  queue.end()
  const failed = new Set()
  const sink = sinkOf((n) => n % 37 === 0 && !failed.has(n) && failed.add(n) && new Error('busy'))
  await consumer.pipeTo(sink)
  expect(sink.bodies.toSorted((a, b) => (a % 10) - (b % 10))).toEqual(numbers(300).sort((a, b) => (a % 10) - (b % 10)))
})

test('a sink that is down is probed, not flooded, and then gets everything', async () => {
  const { queue, consumer } = sourceOf(numbers(20_000))
  queue.end()
  let refused = 0
  const back = performance.now() + 500
  const sink = sinkOf(() => performance.now() < back && ++refused && new Error('down'))
  await consumer.pipeTo(sink)
  expect(new Set(sink.bodies).size).toBe(20_000)
  expect(refused).toBeLessThan(2000)
})

test('a message that the sink refuses for good stays in a queue that has no database', async () => {
  const { queue, consumer } = sourceOf(['a', 'bad', 'huge', 'b'])
  const sink = sinkOf((body) => body === 'bad' && ConsumerError.permanent('never'))
  sink.refusal = ({ body }) => (body === 'huge' ? 'too large' : undefined)
  const piping = consumer.pipeTo(sink)
  await expect.poll(() => sink.bodies).toEqual(['a', 'b'])
  await Promise.all([consumer.stop(), piping])
  const { ready, delayed } = await queue.depth()
  expect(ready + delayed).toBe(2)
})

test('from a Postgres queue it becomes a dead letter', async () => {
  const { observer } = await postgresWith(events(3))
  const consumer = new Consumer(observer.database.queue('events'), { logger: silent })
  const sink = sinkOf((body) => body.includes('"e1"') && ConsumerError.permanent('never'))
  const piping = consumer.pipeTo(sink)
  await expect.poll(() => observer.stats()).toMatchObject({ ...EMPTY, dead: 1 })
  await Promise.all([consumer.stop(), piping])
  expect(sink.bodies).toHaveLength(2)
  expect(await deadLetters(observer.database)).toMatchObject([{ error: 'never', consumer: 'pipeTo' }])
})

test('after a signal it rejects, and each message is in the sink or in the source', async () => {
  const { queue, consumer } = sourceOf(numbers(5000))
  const sink = sinkOf((n) => void (n === 700 && signal()))
  await expect(consumer.pipeTo(sink)).rejects.toBeInstanceOf(PipelineStoppedError)
  expect(sink.bodies.length).toBeLessThan(5000)
  expect(await queue.depth()).toMatchObject({ ready: 5000 - sink.bodies.length, inFlight: 0 })
})

test('past the deadline it rejects, and the callback still waits for the clean-up', async () => {
  const { queue, consumer } = sourceOf(['a'])
  const flushed = Promise.withResolvers()
  const sink = { send: () => new Promise(signal), flush: () => flushed.promise }
  const onShutdown = vi.fn()
  const piping = consumer.pipeTo(sink, { shutdown: { timeout: '20ms', onShutdown } })
  await expect(piping).rejects.toBeInstanceOf(PipelineShutdownTimeoutError)
  expect(await queue.depth()).toMatchObject({ ready: 1, inFlight: 0 })
  expect(onShutdown).not.toHaveBeenCalled()
  flushed.resolve()
  await expect.poll(() => onShutdown).toHaveBeenCalledOnce()
})

test.each([
  ['outlasts the budget', () => sleep(2000), { code: 'E3002' }],
  ['fails', () => Promise.reject(new Error('mine')), { message: 'mine' }],
])('a callback that %s rejects the run', async (_, onShutdown, error) => {
  const piping = sourceOf(['a']).consumer.pipeTo(sinkOf(signal), { shutdown: { timeout: '1s', onShutdown } })
  await expect(piping).rejects.toMatchObject(error)
})

test('a flush that fails rejects the transfer', async () => {
  const { queue, consumer } = sourceOf([])
  queue.end()
  const sink = { ...sinkOf(), flush: () => Promise.reject(new Error('disk full')) }
  await expect(consumer.pipeTo(sink)).rejects.toMatchObject({ code: 'E3005', cause: { message: 'disk full' } })
})

test.each([[false], [null], [() => {}], [{ timeout: '1s' }], [{ shutdown: { timeout: 1 } }]])(
  'the options %o are refused, not taken for none',
  async (options) => {
    await expect(sourceOf([]).consumer.pipeTo(sinkOf(), options)).rejects.toMatchObject({ code: 'E0005' })
  },
)

test('a queue cannot be piped into itself', async () => {
  const { queue, consumer } = sourceOf(['a'])
  await expect(consumer.pipeTo(queue)).rejects.toThrow('another queue')
})
