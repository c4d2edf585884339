import { systemClock } from '../../src/core/clock.ts'

/** Empties the queue, and gives the bodies that it held. */
export async function takeBodies(queue) {
  const bodies = []
  await queue.start?.({ clock: systemClock, observer() {}, leaseMs: 30_000 })
  while ((await queue.depth()).ready > 0) {
    const messages = await queue.receive({ max: 500, maxBytes: 2 ** 24, signal: new AbortController().signal })
    bodies.push(...messages.map(({ body }) => body))
    await queue.settle(messages.map((message) => ({ kind: 'ack', message })))
  }
  await queue.stop?.()
  return bodies
}
