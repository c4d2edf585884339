import { expect, test } from 'vitest'
import { expectWait, probe, unique, withoutProject } from '../client.ts'

export function delivery({ app, info, retry }) {
  test('the service is the target that it claims to be', async () => {
    expect(await app.get('/internal/info')).toEqual(info)
  })

  test('an event becomes one activity row, however often it is sent', async () => {
    const payload = { project_id: unique('project'), summary: 'Ünïcode 🎉 \uFFFF and \'quotes\' "stay"' }
    const event = { event_id: unique('event'), topic: 'issue.opened', key: unique('key'), payload }
    const last = { ...event, event_id: unique('event') }
    expect(await app.inject(event)).toEqual({ event_ids: [event.event_id] })
    await app.inject([event, last])
    await app.untilHandled(last)
    const rows = await app.untilHandled(event)
    expect(rows).toHaveLength(2)
    expect(rows).toContainEqual(expect.objectContaining({ event_id: event.event_id, topic: event.topic, ...payload }))
    expect(await app.letters({ event_id: event.event_id })).toEqual([])
  })

  test('permanent_consumer_error_is_dead_lettered_without_retry', async () => {
    const event = withoutProject()
    // Once this has been retried, a retry of the other would have been too.
    const retried = probe({ fail: 'transient', times: 1 })
    await app.inject([event, retried])
    await app.untilHandled(retried)
    const letter = await app.untilLetter(event)
    expect(letter).toMatchObject({
      topic: event.topic,
      attempts: 1,
      reason: 'permanent',
      status: 'dead',
      error: 'Invalid: payload.project_id is missing.',
    })
    expect(JSON.parse(letter.body)).toMatchObject(event)
    expect(new Date(letter.received_at).toISOString().slice(0, 19)).toBe(letter.received_at.slice(0, 19))
  })

  for (const fail of ['permanent', 'not-found']) {
    test(`a ${fail} failure runs once`, async () => {
      const event = probe({ fail })
      await app.inject(event)
      expect(await app.untilLetter(event)).toMatchObject({ attempts: 1, reason: 'permanent', consumer: 'probe' })
      expect(await app.runs(event)).toHaveLength(1)
    })
  }

  test('a payload that fails the schema is a dead letter, and no handler runs', async () => {
    const event = probe({ times: 'twice' })
    await app.inject(event)
    const letter = await app.untilLetter(event)
    expect(letter).toMatchObject({ attempts: 1, reason: 'permanent', error: expect.stringContaining('payload.times') })
    expect(await app.runs(event)).toEqual([])
  })

  test('a transient failure is retried, no sooner than its growing delay, and then succeeds', async () => {
    const event = probe({ fail: 'transient', times: 3 })
    await app.inject(event)
    await app.untilHandled(event)
    const runs = await app.runs(event)
    expect(runs.map(({ attempt }) => attempt)).toEqual([1, 2, 3, 4])
    for (const index of [0, 1, 2]) expectWait(runs[index], runs[index + 1], retry.delayMs * retry.factor ** index)
    expect(await app.letters({ event_id: event.event_id })).toEqual([])
  })

  test('a failure that never ends is recorded once, with attempts = 4', async () => {
    const event = probe({ fail: 'blob' })
    await app.inject(event)
    expect(await app.untilLetter(event)).toMatchObject({ attempts: 4, reason: 'exhausted' })
    expect(await app.runs(event)).toHaveLength(4)
    expect(await app.activity(event.payload.project_id)).toEqual([])
  })

  test('two messages with equal bodies never share a row', async () => {
    const event = withoutProject({ occurred_at: '2026-01-01T00:00:00.000Z' })
    await app.inject([event, event])
    const [first, second] = await app.untilLetters({ event_id: event.event_id }, 2)
    expect(first.body).toBe(second.body)
    expect(first.message_id).not.toBe(second.message_id)
  })

  test('a delayed event waits', async () => {
    const event = probe()
    const sent = { ended: Date.now() }
    await app.inject(event, { delay: '2s' })
    await app.untilHandled(event)
    expectWait(sent, { started: Date.now() }, 2000)
  })

  test('a failing body of 127,700 bytes keeps its reason', async () => {
    const event = withoutProject({ padding: '' })
    event.padding = '"'.repeat(1000).padEnd(127_700 - 1000 - JSON.stringify(event).length, 'x')
    const body = JSON.stringify(event)
    expect(body).toHaveLength(127_700)
    await app.raw(body)
    const letter = await app.untilLetter(event)
    expect(letter).toMatchObject({ reason: 'permanent', attempts: 1, error: expect.stringContaining('project_id') })
    expect(letter.body).toBe(body)
  })
}
