// Consumers that do what their payload says, so that the contract suite can watch the policy from outside.
// They are on only with test routes.
import { type AnyConsumer, ConsumerError, type Context, defineConsumer, type Envelope } from 'settleq'
import { transactional } from 'settleq/postgres'
import * as v from 'valibot'
import { type Deps, toActivity } from './consumer.ts'
import { BackendError, classify, NotFound } from './errors.ts'
import { type ActivityStore, sqlStore } from './store.ts'

const FAILURES = {
  transient: (retryAfter?: number) => ConsumerError.transient('The probe failed for now.', { retryAfter }),
  permanent: () => ConsumerError.permanent('The probe failed for good.'),
  'not-found': () => new NotFound('The probe found nothing.'),
  queue: () => new BackendError('queue', Object.assign(new Error('The line is down.'), { code: 'ECONNRESET' })),
  blob: () => new BackendError('blob', new Error('The bucket is busy.')),
  circular: () => {
    const error = new Error('The probe is its own cause.')
    return Object.assign(error, { cause: error })
  },
  bigint: () => ({ balance: 10n ** 20n }),
  string: () => 'The probe threw a string.',
  null: () => null,
  empty: () => new RangeError(''),
  unstorable: () => ConsumerError.permanent('NUL \0 and half a pair \ud83d.'),
}

const Script = v.object({
  project_id: v.string(),
  fail: v.optional(v.picklist(Object.keys(FAILURES) as (keyof typeof FAILURES)[])),
  /** Fail only the first so many runs. A replay goes on counting, so a probe can heal. */
  times: v.optional(v.number()),
  /** Fail only before this time, in milliseconds since the epoch. */
  until: v.optional(v.number()),
  retry_after_ms: v.optional(v.number()),
  sleep_ms: v.optional(v.number()),
  /** Snooze on the first run. */
  snooze_ms: v.optional(v.number()),
})
type Probe = Envelope<v.InferOutput<typeof Script>>

const scripted = defineConsumer({ name: 'probe', topic: 'probe', schema: Script, classify, handle: follow })

const impatient = defineConsumer({ ...scripted, name: 'probe-timeout', topic: 'probe.timeout', timeout: '200ms' })

/** Its row and its follow-up event get a new id on each run, so only the transaction keeps them single. */
const exactlyOnce = defineConsumer({
  name: 'probe-transactional',
  topic: 'probe.transactional',
  schema: Script,
  handle: transactional(async (event: Probe, ctx) => {
    const { project_id, times = 0 } = event.payload
    const store = sqlStore((text, params) => ctx.sql.unsafe(text, params, { prepare: true }))
    await store.add(toActivity({ ...event, event_id: crypto.randomUUID() }))
    await ctx.send({ topic: 'probe.follow-up', payload: { project_id } })
    if (ctx.attempt <= times) throw FAILURES.transient()
  }),
})

/** `PROBE_OPTIONS` is JSON: `transactional: true`, and options of the queue such as `ordered` and `breaker`. */
export function probes(json: string = '{}'): { consumers: AnyConsumer<Deps>[]; queueOptions: object } {
  const { transactional: withTransactional, ...queueOptions } = JSON.parse(json)
  return { consumers: [scripted, impatient, ...(withTransactional ? [exactlyOnce] : [])], queueOptions }
}

async function follow(event: Probe, { attempt, deps: { store }, snooze }: Context<Deps>): Promise<void> {
  const started = Date.now()
  const { fail, times = Infinity, until = Infinity, retry_after_ms, sleep_ms, snooze_ms } = event.payload
  if (sleep_ms) await new Promise((resolve) => setTimeout(resolve, sleep_ms))
  const run = await recordRun(store, event, { attempt, started, ended: Date.now() })
  if (snooze_ms && run === 1) snooze(snooze_ms)
  if (fail && run <= times && started < until) throw FAILURES[fail](retry_after_ms)
  await store.add(toActivity(event))
}

/** Each run is a row of the project `runs/<event_id>`. Resolves with how many there are now. */
async function recordRun(store: ActivityStore, { event_id }: Probe, run: object): Promise<number> {
  const payload = { project_id: `runs/${event_id}`, summary: JSON.stringify(run) }
  await store.add(toActivity({ event_id: crypto.randomUUID(), topic: 'probe.run', payload }))
  return (await store.list(payload.project_id)).length
}
