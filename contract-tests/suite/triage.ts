import { expect, test } from 'vitest'
import { probe, unique, withoutProject } from '../client.ts'

const idsOf = (letters) => letters.map(({ id }) => id)

export function triage({ app }) {
  /** Dead letters that the filter `{ q: mark }` finds, and nothing else does. */
  async function bury(...scripts) {
    const mark = unique('mark')
    const events = scripts.map((script) => probe({ ...script, mark }))
    await app.inject(events)
    return { filter: { q: mark }, events, letters: await app.untilLetters({ q: mark }, events.length) }
  }
  const HEALS = { fail: 'permanent', times: 1 }
  const statusOf = async ({ id }) => (await app.get(`/internal/dead-letters/${id}`)).status

  test('the list is filtered, and paged newest first', async () => {
    const { filter, letters } = await bury(...Array(5).fill(HEALS))
    const times = letters.map(({ received_at }) => received_at)
    expect(times).toEqual(times.toSorted().reverse())
    expect((await app.get('/internal/dead-letters', { ...filter, limit: 2 })).dead_letters).toHaveLength(2)
    expect(idsOf(await app.letters({ ...filter, limit: 2 }))).toEqual(idsOf(letters))

    const { queue, fingerprint: group } = letters[0]
    const matching = { queue, group, topic: 'probe', reason: 'permanent', since: '2020-01-01', until: '2999-01-01' }
    expect(await app.letters({ ...filter, ...matching })).toHaveLength(5)
    const misses = { queue: 'other', topic: 'other', reason: 'exhausted', since: '2999-01-01', until: '2020-01-01' }
    for (const [name, value] of Object.entries({ ...misses, status: 'replayed', q: `${filter.q}%` })) {
      expect(await app.letters({ ...filter, [name]: value }), name).toEqual([])
    }
  })

  test('groups show the causes, and one cause can be replayed alone', async () => {
    const { filter, events } = await bury(HEALS, HEALS, HEALS, { fail: 'not-found' })
    const { groups } = await app.get('/internal/dead-letters/groups', filter)
    expect(groups).toMatchObject([
      { count: 3, error: 'The probe failed for good.' },
      { count: 1, error: 'NotFound: The probe found nothing.' },
    ])
    const { buckets } = await app.get('/internal/dead-letters/timeline', filter)
    expect(buckets.reduce((sum, { count }) => sum + count, 0)).toBe(4)

    const cause = { ...filter, group: groups[0].group }
    expect(await app.step('replay', { filter: cause, dry_run: true })).toMatchObject({ count: 3 })
    expect(await app.letters(filter)).toHaveLength(4)
    expect(await app.act('replay', { filter: cause, limit: 2 })).toBe(3)
    for (const event of events.slice(0, 3)) {
      await app.untilHandled(event)
      expect((await app.runs(event)).map(({ attempt }) => attempt)).toEqual([1, 1])
    }
    expect(await app.letters(filter)).toMatchObject([{ event_id: events[3].event_id }])
    expect(await app.letters({ ...filter, status: 'replayed' })).toHaveLength(3)
  })

  test('a replay has a fresh budget of attempts', async () => {
    const { events, letters } = await bury({ fail: 'transient', times: 5, retry_after_ms: 1 })
    expect(await app.act('replay', { ids: idsOf(letters) })).toBe(1)
    await app.untilHandled(events[0])
    expect((await app.runs(events[0])).map(({ attempt }) => attempt)).toEqual([1, 2, 3, 4, 1, 2])
  })

  test('two operators who replay together send each letter once', async () => {
    const { filter, events } = await bury(...Array(6).fill(HEALS))
    const counts = await Promise.all([1, 2].map(() => app.act('replay', { filter, limit: 2 })))
    expect(counts[0] + counts[1]).toBe(6)
    for (const event of events) await app.untilHandled(event)
    for (const event of events) expect(await app.runs(event)).toHaveLength(2)
  })

  test('a letter that fails again is a new row, with its key and its earlier failure', async () => {
    const event = withoutProject({ key: unique('key') })
    await app.inject(event)
    const first = await app.untilLetter(event)
    expect(await app.act('replay', { filter: { event_id: event.event_id } })).toBe(1)
    const second = await app.untilLetter(event)
    expect(second).toMatchObject({ body: first.body, key: event.key, attempts: 1 })
    const { history } = await app.get(`/internal/dead-letters/${second.id}`)
    expect(history).toMatchObject([{ id: first.id, status: 'replayed', error: first.error }])
  })

  test('an edited replay sends the new body and keeps the original', async () => {
    const event = withoutProject()
    await app.inject(event)
    const letter = await app.untilLetter(event)
    const mended = { ...event, payload: { project_id: unique('project') } }
    const body = JSON.stringify(mended)
    expect(await app.act('replay', { ids: [letter.id], body })).toBe(1)
    await app.untilHandled(mended)
    const after = await app.get(`/internal/dead-letters/${letter.id}`)
    expect(after).toMatchObject({ status: 'replayed', body: letter.body, edited_body: body })
  })

  test('a discard keeps the row, and a purge deletes only what is resolved and old enough', async () => {
    const { filter, letters } = await bury(HEALS, HEALS)
    const [discarded, unresolved] = letters
    expect(await app.act('discard', { ids: [discarded.id] })).toBe(1)
    expect(await statusOf(discarded)).toBe('discarded')
    expect(await app.act('purge', { filter: { ...filter, until: '2020-01-01' } })).toBe(0)
    expect(await app.act('purge', { filter, dry_run: true })).toBe(1)
    expect(await app.act('purge', { filter })).toBe(1)
    expect((await app.request(`/internal/dead-letters/${discarded.id}`)).status).toBe(404)
    expect(await statusOf(unresolved)).toBe('dead')
  })
}
