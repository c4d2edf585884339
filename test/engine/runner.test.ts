import { ConsumerError } from 'settleq'
import { describe, expect, test } from 'vitest'
import { assemble } from '../../src/core/application.ts'
import { sleep } from '../../src/core/clock.ts'
import { Runner } from '../../src/engine/runner.ts'
import { MemoryQueue } from '../../src/memory/queue.ts'
import { VirtualClock } from '../../src/testing/virtual-clock.ts'
import { never } from '../support/consumers.ts'

/** A runner on a memory queue, with parts of the adapter or the store replaced. */
function rig(handle, { faults = () => ({}), record, concurrency = 4 } = {}) {
  const clock = new VirtualClock()
  const queue = new MemoryQueue('q', { clock })
  const [settled, letters] = [[], []]
  const real = {
    receive: (request) => queue.receive(request),
    settle: (settlements) => settled.push(...settlements) && queue.settle(settlements),
  }
  const adapter = { name: 'q', kind: 'memory', capabilities: queue.capabilities, ...real, ...faults(real, clock) }
  const options = { consumers: [{ name: 'all', topic: '*', handle }], deps: clock, logger: { warn() {}, error() {} } }
  const app = assemble(options, { clock, queues: [{ name: 'q', kind: 'memory', sink: queue, options: {} }] })
  const recorder = { record: async (rows) => record?.() ?? void letters.push(...rows) }
  const { observer } = app
  const runner = new Runner({
    adapter,
    processor: app.queues[0].pipeline,
    clock,
    observer,
    leaseMs: 3_000,
    concurrency,
    recorder,
  })
  runner.start()
  const send = (count, more) =>
    app.sendBatch(Array.from({ length: count }, (_, payload) => ({ topic: 't', payload, ...more })))
  return { clock, queue, runner, send, letters, kinds: () => settled.map(({ kind }) => kind) }
}

describe('outages', () => {
  test('while the store is down nothing is acked or fetched, and the letter is recorded once afterwards', async () => {
    let [down, runs] = [true, 0]
    const record = () => (down ? Promise.reject(new Error('refused')) : undefined)
    const { clock, send, letters, kinds, runner, queue } = rig(() => ++runs && ConsumerError.permanent('bad'), {
      record,
    })
    await send(1)
    await clock.advance(1_000)
    await send(500)
    await clock.advance(60_000)
    expect(kinds()).toEqual([])
    expect((await queue.depth()).ready).toBeGreaterThan(450)
    expect(runner.problem()).toMatch('cannot be stored')
    down = false
    await clock.advance(10_000)
    expect([runs, letters.length, runner.held, runner.problem()]).toEqual([501, 501, 0, undefined])
  })

  test('failing polls back off with growing gaps, and recover', async () => {
    const polls = []
    const faults = (real, clock) => ({
      receive: (request) => (clock.now() < 10_000 ? Promise.reject(polls.push(clock.now())) : real.receive(request)),
    })
    const { clock, send, kinds, runner } = rig(() => {}, { faults })
    await send(3)
    await clock.advance(9_000)
    expect(runner.problem()).toMatch('cannot be read')
    await clock.advance(10_000)
    const gaps = polls.slice(1).map((at, index) => at - polls[index])
    expect(gaps).toEqual(gaps.toSorted((a, b) => a - b))
    expect(polls.length).toBeLessThan(20)
    expect([kinds(), runner.problem()]).toEqual([['ack', 'ack', 'ack'], undefined])
  })

  test('a write that is never answered is tried again', async () => {
    let calls = 0
    const faults = (real) => ({ settle: (settlements) => (calls++ === 0 ? never() : real.settle(settlements)) })
    const { clock, send, kinds } = rig(() => {}, { faults })
    await send(1)
    await clock.advance(61_000)
    expect(kinds()).toEqual(['ack'])
  })

  test('an adapter that answers at once when it is empty is polled, not spun', async () => {
    let polls = 0
    const { clock } = rig(() => {}, { faults: () => ({ receive: async () => (++polls < 1_000 ? [] : never()) }) })
    await clock.advance(1_000)
    expect(polls).toBeLessThan(50)
  })

  test('an entry that fails is tried again, and its handler is not', async () => {
    let [failures, runs] = [3, 0]
    const faults = (real) => ({
      async settle([first, ...rest]) {
        if (failures-- <= 0) return real.settle([first, ...rest])
        return [{ message: first.message, lost: false, error: 'busy' }, ...(await real.settle(rest))]
      },
    })
    const { clock, send, kinds } = rig(() => runs++, { faults })
    await send(10)
    await clock.advance(5_000)
    expect([runs, kinds().length]).toEqual([10, 10])
  })
})

describe('leases', () => {
  const untilAborted = (_event, { signal }) => new Promise((_, reject) => signal.addEventListener('abort', reject))

  test('are renewed while a handler runs, and never during its settlement', async () => {
    const calls = []
    const faults = (real, clock) => ({
      extend: () => calls.push('extend') && sleep(clock, 400).then(() => calls.push('extended') && []),
      settle: (settlements) => calls.push('settle') && real.settle(settlements),
    })
    const { clock, send } = rig((_event, { deps }) => sleep(deps, 10_200), { faults })
    await send(1)
    await clock.advance(20_000)
    expect(calls).toEqual([...Array(10).fill(['extend', 'extended']).flat(), 'settle'])
  })

  test('a message that has another owner is aborted and never settled', async () => {
    const { clock, send, kinds, runner } = rig(untilAborted, {
      faults: () => ({ extend: async (messages) => messages }),
    })
    await send(1)
    await clock.advance(1_000)
    expect([kinds(), runner.held]).toEqual([[], 0])
  })

  test('one that cannot be renewed is aborted when it runs out, and uses no attempt', async () => {
    const { clock, send, kinds } = rig(untilAborted, { faults: () => ({ extend: () => Promise.reject('refused') }) })
    await send(1)
    await clock.advance(2_999)
    expect(kinds()).toEqual([])
    await clock.advance(1)
    expect(kinds()).toEqual(['release'])
  })
})

describe('suspects', () => {
  const marking = (marks, more) => (real) => ({
    receive: async (request) =>
      (await real.receive(request)).map((m) => Object.assign(m, marks(JSON.parse(m.body).payload))),
    ...more,
  })

  test('a repeat suspect runs alone, after its start is recorded', async () => {
    const steps = []
    const handle = async ({ payload }, { deps }) => {
      steps.push(`start ${payload}`)
      await sleep(deps, 10)
      steps.push(`end ${payload}`)
    }
    const recordStart = async () => steps.push('record') > 0
    const { clock, send } = rig(handle, { faults: marking((n) => ({ expiries: [1, 0, 2, 0][n] }), { recordStart }) })
    await send(4)
    await clock.advance(100)
    expect(steps.join()).toBe('start 0,start 1,end 0,end 1,record,start 2,end 2,start 3,end 3')
  })

  test('after three crashes it is recorded without running', async () => {
    let runs = 0
    const { clock, send, letters } = rig(() => runs++, { faults: marking(() => ({ expiries: 5, crashes: 3 })) })
    await send(1)
    await clock.advance(0)
    expect([runs, letters]).toMatchObject([0, [{ reason: 'crashed', topic: 't' }]])
  })
})

describe('holding', () => {
  test('slow handlers hoard nothing', async () => {
    const { clock, send, runner } = rig((_event, { deps }) => sleep(deps, 500))
    await send(100)
    await clock.advance(2_200)
    expect(runner.held).toBe(4)
  })

  test('what fast handlers prefetched goes back when they turn slow', async () => {
    const { clock, send, runner } = rig(async ({ payload }) => payload >= 1_000 && never())
    await send(5_000)
    await clock.advance(0)
    expect(runner.held).toBeGreaterThan(100)
    await clock.advance(2_000)
    expect(runner.held).toBe(4)
  })

  test('large bodies are bounded in bytes', async () => {
    let most = 0
    const { clock, send, runner } = rig(async () => (most = Math.max(most, runner.held)))
    await send(400, { padding: 'x'.repeat(500_000) })
    await clock.advance(0)
    expect(most).toBeLessThanOrEqual(66)
  })

  test('a drain finishes what runs and leaves no timer; abandon releases and names the rest', async () => {
    const { clock, send, runner, kinds } = rig(({ payload }, { deps }) => (payload === 0 ? never() : sleep(deps, 100)))
    await send(10)
    await clock.advance(0)
    const drained = runner.drain()
    await clock.advance(1_000)
    expect(runner.abandon(new Error('spent'))).toMatchObject([{ queue: 'q', topic: 't' }])
    await drained
    expect([kinds(), clock.untilNextTimer]).toEqual([['ack', 'ack', 'ack', 'release'], undefined])
  })
})
