import { BackendError } from './errors.ts'

export interface Activity {
  event_id: string
  project_id: string
  topic: string
  summary: string | null
  recorded_at: string
}

export interface ActivityStore {
  /** Does nothing if the `event_id` is already there, which makes a redelivery harmless. */
  add(activity: Activity): Promise<void>
  /** The latest, newest first. */
  list(projectId: string): Promise<Activity[]>
}

const PAGE = 1_000

export function memoryStore(capacity: number = 100_000): ActivityStore {
  const rows = new Map<string, Activity>()
  return {
    async add(activity) {
      if (rows.has(activity.event_id)) return
      if (rows.size >= capacity) throw new BackendError('database', new Error('The memory store is full.'))
      rows.set(activity.event_id, activity)
    },
    async list(projectId) {
      return [...rows.values()]
        .filter((row) => row.project_id === projectId)
        .reverse()
        .slice(0, PAGE)
    },
  }
}

/** For Postgres and D1 alike. `query` runs a statement whose parameters are `$1`, `$2` and so on. */
export function sqlStore(query: (text: string, params: (string | null)[]) => Promise<unknown>): ActivityStore {
  const run: typeof query = (text, params) =>
    query(text, params).catch((cause: unknown) => Promise.reject(new BackendError('database', cause)))
  return {
    async add({ event_id, project_id, topic, summary, recorded_at }) {
      await run(
        `insert into activity (event_id, project_id, topic, summary, recorded_at) values ($1, $2, $3, $4, $5)
         on conflict (event_id) do nothing`,
        [event_id, project_id, topic, summary, recorded_at],
      )
    },
    async list(projectId) {
      const text = `select * from activity where project_id = $1 order by recorded_at desc limit ${PAGE}`
      return (await run(text, [projectId])) as Activity[]
    },
  }
}
