import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { createService } from 'settleq/native'
import { onTestFinished } from 'vitest'
import { spawnNode } from '../support/child.ts'
import { createDatabase } from '../support/database.ts'

export const silent = { info() {}, warn() {}, error() {} }

// Only the library's own listener, so that the test runner hears nothing.
export const signal = () => process.listeners('SIGTERM').at(-1)()

export const consumerOf = (handle, settings = {}) => ({ name: 'test', topic: '*', handle, ...settings })

export const events = (count, fields = () => ({})) =>
  Array.from({ length: count }, (_, n) => ({ event_id: `e${n}`, topic: 'job', payload: { n }, ...fields(n) }))

/** A quiet service that is stopped when the test ends. */
export function serviceOf(options, finished = onTestFinished) {
  const service = createService({ logger: silent, ...options })
  finished(() => service.stop({ timeout: '5s' }).catch(() => {}))
  return service
}

/** A child process from `fixtures/`, killed when the test ends. */
export function child(name, settings = {}, finished = onTestFinished) {
  const run = spawnNode(new URL(`fixtures/${name}.ts`, import.meta.url), { args: [JSON.stringify(settings)] })
  finished(() => run.kill())
  return Object.assign(run, {
    lines: (prefix = '') => run.stdout.split('\n').filter((line) => line !== '' && line.startsWith(prefix)),
  })
}

export function temporaryFolder(finished = onTestFinished) {
  const folder = mkdtempSync(join(tmpdir(), 'settleq-native-'))
  finished(() => rmSync(folder, { recursive: true, force: true }))
  return folder
}

export async function deadLetters({ deadLetters: store }) {
  const refs = await store.find({ statuses: ['dead'] }, { order: 'oldest', limit: 1000 })
  return store.get(refs.map(({ id }) => id))
}

/** The least that an adapter can be. */
export class ListAdapter {
  waiting = []
  deleted = []
  #count = 0

  push(body) {
    this.waiting.push({ id: `m${++this.#count}`, body })
  }
  async fetch() {
    return this.waiting.shift()
  }
  delete(message) {
    this.deleted.push(message.body)
  }
  release(message) {
    this.waiting.push(message)
  }
}

/** A new Postgres database, with a service that sends to it and reads its state. */
export async function postgresWith(sent, finished = onTestFinished, serverUrl = undefined) {
  const database = await createDatabase(serverUrl)
  const observer = serviceOf({ database }, finished)
  await observer.sendBatch(sent)
  return { database, observer }
}

export const EMPTY = { ready: 0, delayed: 0, inFlight: 0, dead: 0 }
