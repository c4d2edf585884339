import { randomBytes } from 'node:crypto'
import { expect, test } from 'vitest'
import { expectWait, probe, unique, until, withoutProject } from '../client.ts'

export async function expectOrderByKey(app) {
  const key = unique('key')
  const scripts = [{ fail: 'transient', times: 2 }, { sleep_ms: 50 }, { fail: 'permanent' }, { sleep_ms: 50 }, {}]
  const events = scripts.map((script) => probe(script, { key }))
  await app.inject(events.slice(0, 3))
  await app.inject(events.slice(3))
  await app.untilHandled(events[4])
  const runs = (await Promise.all(events.map(app.runs))).flat()
  expect(runs).toHaveLength(7)
  for (let index = 1; index < runs.length; index++) expectWait(runs[index - 1], runs[index], 0)
  expect(await app.untilLetter(events[2])).toMatchObject({ key })
}

export function guarantees({ app, lacks, needing }) {
  test('retryAfter takes the place of the backoff', async () => {
    const event = probe({ fail: 'transient', times: 1, retry_after_ms: 3500 })
    await app.inject(event)
    await app.untilHandled(event)
    const [first, second] = await app.runs(event)
    expectWait(first, second, 3500)
  })

  test('a snooze waits, and uses no attempt', async () => {
    const event = probe({ snooze_ms: 1500 })
    await app.inject(event)
    await app.untilHandled(event)
    const runs = await app.runs(event)
    expect(runs.map(({ attempt }) => attempt)).toEqual([1, 1])
    expectWait(runs[0], runs[1], 1500)
  })

  needing('order')('events with one key run in order through a retry, and a dead letter unblocks it', () =>
    expectOrderByKey(app),
  )

  needing('unique')('a unique send reports an event that is already waiting', async () => {
    const [event, later] = [probe(), probe()]
    expect((await app.inject(event, { unique: true, delay: '10s' })).duplicates).toEqual([])
    expect((await app.inject([event, later], { unique: true })).duplicates).toEqual([event.event_id])
    await app.untilHandled(later)
    await app.untilHandled(event)
    expect(await app.runs(event)).toHaveLength(1)
  })

  test('a unique send is refused where the queue cannot give it', async ({ skip }) => {
    skip(!lacks.unique, 'this target gives it')
    const response = await app.request('/internal/inject-event', { json: probe(), query: { unique: true } })
    expect(response).toMatchObject({ status: 400, body: { error: { code: 'E0003' } } })
  })

  const sendTwiceAfterAFailure = async () => {
    const key = unique('key')
    const event = probe({ times: 1 }, { topic: 'probe.transactional', key })
    const { project_id } = event.payload
    const rowsOf = async (topic) => (await app.activity(project_id)).filter((row) => row.topic === topic)
    const last = probe({}, { key })
    await app.inject(event)
    for (const topic of ['probe.transactional', 'probe.follow-up']) {
      await until(topic, () => rowsOf(topic))
    }
    // With no failure left in it, only the record of its event_id keeps this one from writing.
    await app.inject([{ ...event, payload: { project_id } }, last])
    await app.untilHandled(last)
    expect(await app.letters({ event_id: event.event_id })).toEqual([])
    return rowsOf
  }

  needing('transactional')('a transactional handler has one effect, through a failure and a duplicate', async () => {
    const rowsOf = await sendTwiceAfterAFailure()
    expect(await rowsOf('probe.transactional')).toHaveLength(1)
  })

  needing('transactional', 'transactionalSend')('ctx.send rolls back with its transaction', async () => {
    const rowsOf = await sendTwiceAfterAFailure()
    expect(await rowsOf('probe.follow-up')).toHaveLength(1)
  })

  test('a trace is carried through the retries to the dead letter', async () => {
    const trace_id = randomBytes(16).toString('hex')
    const event = probe({ fail: 'transient' }, { meta: { traceparent: `00-${trace_id}-00f067aa0ba902b7-01` } })
    await app.inject(event)
    expect(await app.untilLetter(event)).toMatchObject({ trace_id, attempts: 4 })
  })

  test('metrics and stats count dead letters, and no topic becomes a label', async () => {
    const event = withoutProject({ topic: unique('topic') })
    await app.inject(event)
    await app.untilLetter(event)
    const metrics = await app.get('/internal/metrics')
    expect(metrics).toMatch(/^settleq_dead_letters\S* [1-9]/m)
    expect(metrics).not.toContain(event.topic)
    expect((await app.get('/internal/stats')).dead).toBeGreaterThan(0)
  })
}
