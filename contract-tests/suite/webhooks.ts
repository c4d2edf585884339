import { createRequire } from 'node:module'
import { expect, test } from 'vitest'
import { unique, until } from '../client.ts'

// GitHub's own examples, as collected by Octokit.
const DEFINITIONS = createRequire(import.meta.url)('@octokit/webhooks-examples')

export function webhooks({ app }) {
  test('of 329 GitHub webhooks, 280 become activity and the 49 with no repository are dead letters', async () => {
    const run = unique('github')
    const events = DEFINITIONS.flatMap(({ name, examples }) =>
      examples.map((example, index) => ({
        event_id: `${run}/${name}/${index}`,
        topic: `github.${name}`,
        payload: { ...example, project_id: example.repository?.id },
      })),
    )
    expect(events).toHaveLength(329)
    for (let start = 0; start < events.length; start += 50) await app.inject(events.slice(start, start + 50))

    const withProject = events.filter(({ payload }) => payload.project_id !== undefined)
    const projects = [...new Set(withProject.map(({ payload }) => payload.project_id))]
    const read = async () => (await Promise.all(projects.map(app.activity))).flat().filter(isOfThisRun)
    const isOfThisRun = ({ event_id }) => event_id.startsWith(run)
    const rows = await until('280 rows', read, (all) => all.length >= 280)
    expect(rows.map((row) => `${row.event_id} ${row.topic} ${row.project_id}`).sort()).toEqual(
      withProject.map((event) => `${event.event_id} ${event.topic} ${event.payload.project_id}`).sort(),
    )

    for (const letter of await app.untilLetters({ q: run }, 49)) {
      const { payload } = events.find(({ event_id }) => event_id === letter.event_id)
      expect(payload.repository?.id).toBeUndefined()
      expect(letter).toMatchObject({ attempts: 1, reason: 'permanent' })
      expect(JSON.parse(letter.body).payload).toEqual(payload)
    }
  })
}
