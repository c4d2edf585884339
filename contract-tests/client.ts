import { randomUUID } from 'node:crypto'
import { setTimeout } from 'node:timers/promises'
import { expect } from 'vitest'

const PATIENCE_MS = Number(process.env.CONTRACT_PATIENCE_MS ?? 60_000)

/** Resolves with what `read` gave once that is enough. Unlike `expect.poll`, it works in concurrent tests. */
export async function until(what, read, isEnough = (found) => found.length > 0) {
  const deadline = Date.now() + PATIENCE_MS
  for (let pause = 25; ; pause = Math.min(2 * pause, 400)) {
    const found = await read()
    if (isEnough(found)) return found
    if (Date.now() > deadline) expect.fail(`Gave up waiting for ${what}. Found: ${JSON.stringify(found).slice(0, 500)}`)
    await setTimeout(pause)
  }
}

/** The reference application as an outsider sees it: a URL and a token. */
export function createClient(url, token) {
  async function request(path, { json, query = {}, bearer = token, ...init } = {}) {
    const response = await fetch(`${url}${path}?${new URLSearchParams(query)}`, {
      method: json === undefined && init.body === undefined ? 'GET' : 'POST',
      body: JSON.stringify(json),
      headers: {
        ...(bearer !== null && { authorization: `Bearer ${bearer}` }),
        ...(json !== undefined && { 'content-type': 'application/json' }),
      },
      ...init,
    })
    const text = await response.text()
    const isJson = response.headers.get('content-type')?.includes('json')
    return { status: response.status, body: isJson ? JSON.parse(text) : text }
  }

  async function expecting(status, path, options) {
    const response = await request(path, options)
    expect(response.status, `${path}: ${JSON.stringify(response.body).slice(0, 500)}`).toBe(status)
    return response.body
  }

  const app = {
    request,
    get: (path, query) => expecting(200, path, { query }),
    inject: (json, query) => expecting(202, '/internal/inject-event', { json, query }),
    raw: (body) => expecting(202, '/internal/probes/queue-raw', { body }),
    step: (action, json) => expecting(200, `/internal/dead-letters/${action}`, { json }),
    activity: async (project_id) => (await app.get('/activity', { project_id })).activity,

    /** Every page. */
    async letters(filter) {
      const { dead_letters, next_cursor } = await app.get('/internal/dead-letters', { limit: 1000, ...filter })
      return next_cursor ? [...dead_letters, ...(await app.letters({ ...filter, cursor: next_cursor }))] : dead_letters
    },

    /** Every step of a replay, discard or purge. Resolves with how many letters it changed. */
    async act(action, json) {
      const { count, next_cursor } = await app.step(action, json)
      return next_cursor ? count + (await app.act(action, { ...json, cursor: next_cursor })) : count
    },

    /** What the probe noted of each of its runs, oldest first: `{ attempt, started, ended }`. */
    async runs({ event_id }) {
      const rows = await app.activity(`runs/${event_id}`)
      return rows.map(({ summary }) => JSON.parse(summary)).sort((a, b) => a.started - b.started)
    },

    untilHandled: ({ event_id, payload }) =>
      until(
        `${event_id} to be handled`,
        () => app.activity(payload.project_id),
        (rows) => rows.some((row) => row.event_id === event_id),
      ),

    untilActivity: (project, count) =>
      until(
        `${count} rows of ${project}`,
        () => app.activity(project),
        (rows) => rows.length >= count,
      ),

    /** Waits for so many letters, and fails if there are more. */
    async untilLetters(filter, count) {
      const read = () => app.letters(filter)
      const letters = await until(`${count} letters of ${JSON.stringify(filter)}`, read, (all) => all.length >= count)
      expect(letters).toHaveLength(count)
      return letters
    },

    untilLetter: async ({ event_id }) => (await app.untilLetters({ event_id }, 1))[0],
  }
  return app
}

/** Every test makes its own ids, so that tests can share a target, also one that holds older data. */
export const unique = (label) => `${label}-${randomUUID()}`

export function probe(script = {}, fields = {}) {
  return { event_id: unique('event'), topic: 'probe', payload: { project_id: unique('project'), ...script }, ...fields }
}

export function withoutProject(fields = {}) {
  return { event_id: unique('event'), topic: 'issue.opened', payload: { title: 'No project' }, ...fields }
}

// Timers and clocks round, and the queue's clock is not the handler's.
const CLOCK_SLACK_MS = 20

export function expectWait(earlier, later, ms) {
  expect(later.started - earlier.ended).toBeGreaterThanOrEqual(ms - CLOCK_SLACK_MS)
}
