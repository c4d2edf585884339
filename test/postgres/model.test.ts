import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { createDatabase } from '../support/database.ts'
import { consumerOf, deadLetter, EMPTY, open } from './support.ts'

const url = await createDatabase()
const SENT_BY_EACH = 250
const OUTCOMES = ['ack', 'ack', 'ack', 'ack', 'ack', 'retry', 'release', 'dead-letter']

async function dice(seed) {
  const rolls = await fc.sample(fc.noBias(fc.nat(1_000_000)), { seed, numRuns: 5_000 })
  let next = 0
  return (sides) => rolls[next++ % rolls.length] % sides
}

// The seed fixes each party's choices; how they interleave is up to the real server.
test.each([1, 2, 3])('two senders and three consumers agree with the model, seed %i', async (seed) => {
  const first = await consumerOf(url)
  const { name, database } = first
  const consumers = [first, await consumerOf(url, { name }), await consumerOf(url, { name })]
  const model = new Map()
  const lines = new Map()
  let [ended, dead] = [0, 0]

  async function sendAll(sender) {
    const roll = await dice(seed * 10 + sender)
    const own = open(url)
    for (let sent = 0; sent < SENT_BY_EACH; ) {
      const batch = Array.from({ length: Math.min(1 + roll(20), SENT_BY_EACH - sent) }, () => {
        const body = `${sender}-${sent++}`
        const key = roll(3) === 0 ? `${sender}-${roll(4)}` : undefined
        model.set(body, { attempt: 1, state: 'waiting' })
        if (key) lines.set(key, [...(lines.get(key) ?? []), body])
        return { body, key, delayMs: roll(15) === 0 ? 10 : 0, unique: roll(10) === 0, envelope: { event_id: body } }
      })
      const results = await (roll(3)
        ? own.queue(name).send(batch)
        : own.transaction((tx) => own.queue(name).send(batch, tx)))
      expect(results).toEqual(batch.map(() => ({ ok: true })))
    }
  }

  function delivered({ id, body, key, attempt }) {
    const entry = model.get(body)
    entry.id ??= id
    expect({ id, attempt, state: 'waiting' }).toEqual(entry)
    if (key) expect(lines.get(key)[0]).toBe(body)
    entry.state = 'held'
  }

  function conclude(message, kind, delayMs) {
    const entry = model.get(message.body)
    entry.state = kind === 'retry' || kind === 'release' ? 'waiting' : 'gone'
    if (kind === 'retry') entry.attempt++
    if (kind === 'dead-letter') dead++
    if (entry.state === 'gone') {
      lines.get(message.key)?.shift()
      ended++
    }
    return kind === 'dead-letter' ? deadLetter(name, message) : { kind, message, delayMs }
  }

  async function consume({ queue, receive }, index) {
    const roll = await dice(seed * 100 + index)
    while (ended < 2 * SENT_BY_EACH) {
      const max = 1 + roll(25)
      const messages = await receive({ max, maxBytes: roll(4) ? 1e6 : 30, waitMs: 100 })
      expect(messages.length).toBeLessThanOrEqual(max)
      messages.forEach(delivered)
      expect(await queue.extend(messages)).toEqual([])
      const halves = [[], []]
      for (const message of messages) halves[roll(2)].push(conclude(message, OUTCOMES[roll(8)], roll(2) * 5))
      expect(await Promise.all(halves.map((half) => queue.settle(half)))).toEqual([[], []])
    }
  }

  await Promise.all([sendAll(0), sendAll(1), ...consumers.map(consume)])
  expect(new Set([...model.values()].map(({ id }) => id)).size).toBe(2 * SENT_BY_EACH)
  expect(await first.queue.depth()).toEqual(EMPTY)
  expect(await database.query('select 1 from settleq.messages where queue = $1::text', [name])).toEqual([])
  expect(await database.query('select 1 from settleq.dead_letters where queue = $1::text', [name])).toHaveLength(dead)
})
