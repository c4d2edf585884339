import { expect, test } from 'vitest'
import { probe, unique, until } from '../client.ts'

const READABLE = {
  circular: 'The probe is its own cause.',
  bigint: '100000000000000000000',
  string: 'The probe threw a string.',
  null: 'null',
  empty: 'RangeError',
}

export function failures({ app, token, needing }) {
  test('whatever a handler throws makes a readable dead letter', async () => {
    const events = Object.keys(READABLE).map((fail) => probe({ fail }))
    await app.inject(events)
    for (const event of events) {
      const error = expect.stringContaining(READABLE[event.payload.fail])
      expect(await app.untilLetter(event)).toMatchObject({ reason: 'exhausted', attempts: 4, error })
    }
  })

  test("NUL and a lone surrogate in the error's text are stored", async () => {
    const event = probe({ fail: 'unstorable' })
    await app.inject(event)
    expect(await app.untilLetter(event)).toMatchObject({ attempts: 1, error: 'NUL \uFFFD and half a pair \uFFFD.' })
  })

  const odd = {
    'NUL and a lone surrogate in the topic': { topic: 'a\0b\ud83d' },
    'NUL and a lone surrogate in event_id': { event_id: 'a\0b\ud83d' },
    'an event_id of 10 KB': { event_id: Array.from({ length: 250 }, () => unique('id')).join('.') },
  }
  for (const [title, fields] of Object.entries(odd)) {
    test(`${title}: recorded at once, with the exact body`, async () => {
      const event = probe({}, { topic: 'issue.opened', ...fields })
      await app.inject(event)
      const [letter] = await app.untilLetters({ q: event.payload.project_id }, 1)
      expect(letter).toMatchObject({ reason: 'permanent', attempts: 1 })
      expect(JSON.parse(letter.body)).toMatchObject(event)
    })
  }

  test('a payload nested 50,000 deep is handled or recorded like any other', async () => {
    const deep = '['.repeat(50_000) + ']'.repeat(50_000)
    const [good, bad] = [probe({ deep: 0 }), probe({ deep: 0, fail: 'permanent' })]
    const nested = (event) => JSON.stringify(event).replace('"deep":0', `"deep":${deep}`)
    await app.raw(nested(good))
    await app.raw(nested(bad))
    await app.untilHandled(good)
    expect((await app.untilLetter(bad)).body).toBe(nested(bad))
    const { status } = await app.request('/internal/inject-event', { body: nested(probe({ deep: 0 })) })
    expect([202, 400, 413]).toContain(status)
  })

  test('a timeout is a transient failure, whatever the handler does later', async () => {
    const event = probe({ sleep_ms: 3000, fail: 'permanent' }, { topic: 'probe.timeout' })
    await app.inject(event)
    const letter = await app.untilLetter(event)
    expect(letter).toMatchObject({ reason: 'exhausted', attempts: 4, error_detail: { code: 'E2003' } })
  })

  const cause = { code: 'queue', cause: { code: 'ECONNRESET', message: 'The line is down.' } }

  test("an error's code and nested cause are in the row", async () => {
    const event = probe({ fail: 'queue' })
    await app.inject(event)
    expect((await app.untilLetter(event)).error_detail).toMatchObject({ ...cause, stack: expect.any(String) })
  })

  needing('control')('the log has a line for each retry and dead letter, with the cause and no secret', async () => {
    const secret = unique('secret')
    const [good, bad] = [probe({ secret }), probe({ secret, fail: 'queue' })]
    await app.inject([good, bad])
    await app.raw(`{"card": ${secret}`)
    await app.untilLetters({ q: secret }, 2)
    await app.untilHandled(good)
    const about = ({ event_id }) => app.logs().filter((line) => line.includes(event_id))
    await until('the last line', () => about(bad).filter((line) => line.includes('dead letter')))
    expect(about(bad).map((line) => JSON.parse(line))).toMatchObject([
      ...[1, 2, 3].map((attempt) => ({ msg: 'retry', attempt, error: cause })),
      { msg: 'dead letter', attempts: 4, error: cause },
    ])
    expect(about(good)).toEqual([])
    for (const hidden of [secret.slice(0, 9), token, 'local-password']) expect(app.logs().join()).not.toContain(hidden)
  })
}
