import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { connect, createServer } from 'node:net'
import { createService } from 'settleq/native'
import { postgresDatabase } from 'settleq/postgres'
import { onTestFinished } from 'vitest'
import { systemClock } from '../../src/core/clock.ts'
import { buildDeadLetter } from '../../src/core/dead-letter.ts'

export const quiet = { info() {}, warn() {}, error() {} }

export function open(source, options) {
  const database = postgresDatabase(source, options)
  onTestFinished(() => database.close())
  return database
}

/** A started queue with connections of its own, as another process would have. */
export async function consumerOf(source, { name = randomUUID(), leaseMs = 60_000, ...options } = {}) {
  const database = open(source, options)
  const queue = database.queue(name)
  await queue.start({ clock: systemClock, observer() {}, leaseMs })
  onTestFinished(() => queue.stop())
  const receive = ({ max = 1_000, maxBytes = 1e9, waitMs = 30_000 } = {}) =>
    queue.receive({ max, maxBytes, signal: AbortSignal.timeout(waitMs) })
  return {
    name,
    database,
    queue,
    receive,
    put: (...bodies) => queue.send(bodies.map((body) => ({ body }))),
    ack: (messages) => queue.settle(messages.map((message) => ({ kind: 'ack', message }))),
    async take(count) {
      const messages = []
      while (messages.length < count) messages.push(...(await receive({ max: count - messages.length })))
      return messages
    },
  }
}

export async function serve(database, name, handle, { consumer, ...options } = {}) {
  const consumers = [{ name: 'all', topic: '*', handle, ...consumer }]
  const service = createService({ database, queues: [{ name }], consumers, logger: quiet, ...options })
  onTestFinished(() => service.stop({ timeout: '10s' }))
  await service.start()
  return service
}

export const bodies = (messages) => messages.map(({ body }) => body)
export const numbers = (count) => Array.from({ length: count }, (_, n) => String(n))
export const EMPTY = { ready: 0, delayed: 0, inFlight: 0 }

export function deadLetter(queue, message) {
  const letter = buildDeadLetter({ queue, message, reason: 'permanent', error: new Error('no') })
  return { kind: 'dead-letter', message, letter }
}

/** A way to Postgres that counts what clients write, and can lose the answer to a statement that committed. */
export async function startTap(url) {
  const server = createServer((client) => {
    const upstream = connect(Number(new URL(url).port), '127.0.0.1')
    client.on('data', (bytes) => {
      tap.writes++
      upstream.write(bytes)
    })
    let doomed = false
    upstream.on('data', (bytes) => {
      if (tap.loseAnswerWith && bytes.includes(tap.loseAnswerWith)) [doomed, tap.loseAnswerWith] = [true, undefined]
      if (!doomed) client.write(bytes)
      else if (bytes.includes('Z\0\0\0\x05I')) client.destroy()
    })
    client.on('error', () => {}).on('close', () => upstream.destroy())
    upstream.on('error', () => {}).on('close', () => client.destroy())
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close())
  const tap = { url: Object.assign(new URL(url), { port: server.address().port }).href, writes: 0 }
  return tap
}
