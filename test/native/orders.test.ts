import { setImmediate as turn } from 'node:timers/promises'
import * as fc from 'fast-check'
import { Consumer, MemoryQueue } from 'settleq/native'
import { expect, test } from 'vitest'
import { consumerOf, events, ListAdapter, serviceOf, silent } from './support.ts'

const BODIES = events(6)
const everyId = BODIES.map(({ event_id }) => event_id)
const sources = [
  ['memory', () => new MemoryQueue()],
  ['basic', () => new ListAdapter()],
]

/** A filled adapter whose start and stop take a turn, and are noted. */
function sourceOf(create) {
  const steps = []
  const step = (name) => () => turn().then(() => void steps.push(name))
  const adapter = Object.assign(create(), { start: step('start'), stop: step('stop') })
  for (const body of BODIES) adapter.push(body)
  return { adapter, steps }
}

const forEveryOrder = (calls, check) =>
  fc.assert(
    fc.asyncProperty(fc.array(fc.constantFrom(...calls, 'turn', 'turn'), { maxLength: 30, size: 'max' }), check),
    {
      seed: 1,
      numRuns: 200,
    },
  )

test.each(sources)('%s: any order of calls on a consumer ends, and deletes each message once', (_, create) =>
  forEveryOrder(['start', 'stop', 'fetch', 'fetch', 'delete', 'release'], async (calls) => {
    const { adapter, steps } = sourceOf(create)
    const consumer = new Consumer(adapter, { logger: silent })
    const [borrowed, deleted, pending] = [[], [], []]
    let borrow = (message) => borrowed.push(message)
    const actions = {
      start: () => consumer.start(),
      stop: () => consumer.stop(),
      fetch: () =>
        consumer.fetch().then(
          (message) => borrow(message),
          (error) => expect(error.code).toBe('E3003'),
        ),
      delete: (message = borrowed.shift()) =>
        message && deleted.push(message.body.event_id) && consumer.delete(message),
      release: (message = borrowed.pop()) => message && consumer.release(message),
    }
    for (const call of calls) call === 'turn' ? await turn() : pending.push(actions[call]())
    borrow = actions.release
    await Promise.all([...pending, consumer.stop(), ...borrowed.map((message) => consumer.release(message))])

    await consumer.start()
    while (deleted.length < BODIES.length) await actions.delete(await consumer.fetch())
    await consumer.stop()
    expect(deleted.sort()).toEqual(everyId)
    expect(steps.join(' ')).toMatch(/^(start stop ?)+$/)
  }),
)

test.each(sources)('%s: any order of calls on a service ends, and runs each message once', (_, create) =>
  forEveryOrder(['start', 'run', 'stop', 'pause', 'resume', 'drain'], async (calls) => {
    const { adapter, steps } = sourceOf(create)
    const listeners = process.listenerCount('SIGTERM')
    const [handled, pending] = [[], []]
    const consumers = [consumerOf(({ event_id }) => turn(handled.push(event_id)))]
    const service = serviceOf({ database: 'memory:', queues: [{ adapter }], consumers, concurrency: 2 })
    for (const call of calls) call === 'turn' ? await turn() : pending.push(service[call]())
    await Promise.all([...pending, service.stop()])
    expect(process.listenerCount('SIGTERM')).toBe(listeners)

    await Promise.all([service.resume(), service.start()])
    while (handled.length < BODIES.length) await turn()
    await service.stop()
    expect(handled.sort()).toEqual(everyId)
    expect(steps.join(' ')).toMatch(/^(start stop ?)+$/)
  }),
)
