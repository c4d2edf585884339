import assert from 'node:assert/strict'
import { type Bench, bodiesOf, type Case, NotApplicable } from './bench.ts'

export const DELIVERY_CASES = {
  async deliversTextExactly(bench: Bench): Promise<void> {
    const bodies = [
      'plain',
      ' {"a" : 12345678901234567890, "a":2}\r\n',
      'é 日本 😀 \\ " \' , {NULL}',
      'x'.repeat(100_000),
    ]
    await bench.push(bodies)
    const messages = await bench.take(bodies.length)
    assert.deepEqual(bodiesOf(messages).sort(), bodies.toSorted())
    for (const { attempt } of messages) assert.equal(attempt, 1, 'a first delivery is attempt 1')
  },

  async deliversAnyBytesExactly(bench: Bench): Promise<void> {
    for (const body of ['', 'a\0b', new Uint8Array([0, 255, 254, 128])]) {
      await bench.push([body])
      const message = await bench.takeOne()
      assert.deepEqual(message.body instanceof Uint8Array ? Uint8Array.from(message.body) : message.body, body)
      await bench.ack(message)
    }
  },

  async givesEqualBodiesTheirOwnIds(bench: Bench): Promise<void> {
    await bench.push(['same', 'same', 'same'])
    const ids = (await bench.take(3)).map(({ id }) => id)
    assert.equal(new Set(ids).size, 3)
    for (const id of ids) assert.ok(typeof id === 'string' && id !== '', 'an id is a non-empty string')
  },

  async deliversABacklogOnce(bench: Bench): Promise<void> {
    const bodies = Array.from({ length: 120 }, (_, index) => `message ${index}`)
    await bench.push(bodies)
    const seen: unknown[] = []
    while (seen.length < bodies.length) {
      const messages = await bench.take(Math.min(7, bodies.length - seen.length))
      seen.push(...bodiesOf(messages))
      await bench.ack(...messages)
    }
    assert.deepEqual(seen.sort(), bodies.sort())
    await bench.expectNothing('a message was delivered twice')
  },

  async deliversAMessageAboveTheByteBound(bench: Bench): Promise<void> {
    await bench.push(['x'.repeat(5_000)])
    await bench.take(1, 10)
  },

  async wakesAWaitingReceive(bench: Bench): Promise<void> {
    const [message] = await Promise.all([bench.takeOne(), bench.push(['late'])])
    assert.equal(message.body, 'late')
  },

  async losesNothingToAnAbortedReceive(bench: Bench): Promise<void> {
    const controller = new AbortController()
    const receiving = bench.receive(1, controller.signal)
    const pushing = bench.push(['raced'])
    controller.abort()
    const [received] = await Promise.all([receiving, pushing])
    assert.equal((received[0] ?? (await bench.takeOne())).body, 'raced')
  },

  async hidesAHeldMessage(bench: Bench): Promise<void> {
    await bench.push(['held'])
    await bench.takeOne()
    await bench.expectNothing('a message that is held was delivered again')
  },

  async startsAgainAfterAStop(bench: Bench): Promise<void> {
    for (const body of ['first', 'second', 'third']) {
      await bench.push([body])
      await bench.start()
      const message = await bench.takeOne()
      assert.equal(message.body, body)
      await bench.ack(message)
    }
  },

  async reportsItsDepth(bench: Bench): Promise<void> {
    if (!bench.adapter.depth) throw new NotApplicable('The adapter has no depth.')
    await bench.push(['a', 'b', 'c'])
    await bench.takeOne()
    const { ready, delayed, inFlight } = await bench.adapter.depth()
    assert.deepEqual({ ready, delayed, inFlight }, { ready: 2, delayed: 0, inFlight: 1 })
  },
} satisfies Record<string, Case>
