import { type Context, defineConsumer, type Envelope } from 'settleq'
import { classify, Invalid } from './errors.ts'
import type { Activity, ActivityStore } from './store.ts'

export interface Deps {
  store: ActivityStore
}

/** One row for each event, of any topic that no other consumer takes. */
export const activity = defineConsumer({
  name: 'activity',
  topic: '*',
  fallback: true,
  classify,
  async handle(event, ctx: Context<Deps>): Promise<void> {
    await ctx.deps.store.add(toActivity(event))
  },
})

export function toActivity({ event_id, topic, payload }: Envelope): Activity {
  const { project_id, summary } = (payload ?? {}) as Record<string, unknown>
  if (project_id == null) throw new Invalid('payload.project_id is missing.')
  return {
    event_id: shortText('event_id', event_id),
    project_id: shortText('payload.project_id', Number.isSafeInteger(project_id) ? String(project_id) : project_id),
    topic: shortText('topic', topic),
    summary: summary == null ? null : shortText('payload.summary', summary),
    recorded_at: new Date().toISOString(),
  }
}

/** Whether every store holds the value exactly. */
export function isShortText(value: unknown): value is string {
  return typeof value === 'string' && /^[^\0]{1,500}$/.test(value) && value.isWellFormed()
}

// Refused here, it is a dead letter at once. Refused by the database, it would look like an outage.
function shortText(field: string, value: unknown): string {
  if (!isShortText(value)) throw new Invalid(`${field} must be text of 1 to 500 characters, without NUL.`)
  return value
}
