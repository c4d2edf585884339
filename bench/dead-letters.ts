// A table of dead letters as an incident leaves it, and timings of the routes that an operator uses on it.
import { setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'
import { assemble } from '../src/core/application.ts'
import { systemClock } from '../src/core/clock.ts'
import { buildDeadLetter } from '../src/core/dead-letter.ts'
import type { ActionResult, DeadLetterList } from '../src/http/api.ts'
import { createApp } from '../src/http/index.ts'
import type { PostgresDatabase } from '../src/postgres/index.ts'
import { median } from './harness.ts'

type Figures = Record<string, number>

const START_MS = Date.parse('2026-01-01T00:00:00Z')
const GAP_MS = 600

// Ten topics of a tenth each, three large groups among fifty small ones, and rare values only in the oldest rows.
const SEED = `insert into settleq.dead_letters (received_at, queue, message_id, topic, event_id, reason, fingerprint,
    body_hash, attempts, error, error_detail, body_encoding, content_type, body, local)
  select to_timestamp((${START_MS} + n * ${GAP_MS}) / 1000.0), queue, n, topic, md5('event' || n), reason, fingerprint,
    md5('body' || n), 4, error, json_build_object('name', 'Error', 'message', error, 'stack', $3::text), 'utf8', 'text',
    json_build_object('event_id', md5('event' || n), 'topic', topic, 'payload', repeat(md5(n::text), 5))::text, true
  from generate_series($1::bigint, $2::bigint) as n, lateral (select
    case when n <= 20 then 'rare' when n % 7 = 0 then 'mail' else 'events' end as queue,
    case when n <= 20 then 'rare' else 'topic.' || n % 10 end as topic,
    case when n <= 20 then 'crashed' when n % 3 = 0 then 'permanent' else 'exhausted' end as reason,
    left(md5((case when n <= 20 then 99 when n % 11 = 0 then 3 + n % 50 else n % 3 end)::text), 16) as fingerprint,
    'The gateway timed out for order ' || n as error) as kind`

const STACK = '    at async charge (file:///srv/app/src/payments/gateway.ts:120:17)\n'.repeat(6)

export async function seed(database: PostgresDatabase, first: number, last: number): Promise<void> {
  for (let from = first; from <= last; from += 50_000) {
    await database.query(SEED, [from, Math.min(last, from + 49_999), STACK])
  }
}

function client(database: PostgresDatabase): <Result>(path: string, body?: object) => Promise<Result> {
  const queues = ['events', 'mail'].map((name) => database.queue(name))
  const specs = queues.map((sink) => ({ name: sink.name, kind: sink.kind, sink, options: {} }))
  const application = assemble({}, { clock: systemClock, database, queues: specs })
  const http = { routes: 'admin', token: 'bench', basePath: '' } as const
  const app = createApp({ http, runtime: 'node', database, queues, application })
  return async (path, body) => {
    const init = {
      method: body ? 'POST' : 'GET',
      body: JSON.stringify(body),
      headers: { authorization: 'Bearer bench' },
    }
    const response = await app.fetch(new Request(`http://localhost/internal${path}`, init))
    if (!response.ok) throw new Error(`${path}: ${await response.text()}`)
    return response.json() as never
  }
}

/** Median milliseconds for each route. */
async function timeRoutes(database: PostgresDatabase, paths: Record<string, string>, runs: number): Promise<Figures> {
  const call = client(database)
  const figures: Figures = {}
  for (const [label, path] of Object.entries(paths)) {
    const times: number[] = []
    while (times.length < runs) {
      const start = performance.now()
      await call(path)
      times.push(performance.now() - start)
    }
    figures[label] = median(times)
  }
  return figures
}

async function landmarks(database: PostgresDatabase): Promise<Record<string, string | null | undefined>> {
  const call = client(database)
  const middle = new Date(START_MS + (Number(await database.deadLetters.lastId()) / 2) * GAP_MS).toISOString()
  const page = await call<DeadLetterList>(`/dead-letters?until=${middle}&reason=permanent&limit=1`)
  const [rare] = (await call<DeadLetterList>('/dead-letters?topic=rare')).dead_letters
  const [common] = page.dead_letters
  return {
    middle,
    cursor: page.next_cursor,
    group: common?.fingerprint,
    rareGroup: rare?.fingerprint,
    event: rare?.event_id,
  }
}

export async function timeLists(database: PostgresDatabase): Promise<Figures> {
  const { middle, cursor, group, rareGroup, event } = await landmarks(database)
  const queries = {
    'no filter': '',
    'deep cursor': `cursor=${cursor}`,
    'every status': 'status=all',
    'no match': 'status=replayed',
    queue: 'queue=mail',
    'rare queue': 'queue=rare',
    topic: 'topic=topic.3',
    'rare topic': 'queue=rare&topic=rare',
    'rare reason': 'reason=crashed',
    group: `group=${group}`,
    'rare group': `group=${rareGroup}`,
    'queue, topic and group': `queue=mail&topic=topic.3&group=${group}`,
    event_id: `event_id=${event}&status=all`,
    until: `until=${middle}`,
    'common text': 'q=gateway',
  }
  const paths = Object.entries(queries).map(([label, query]) => [label, `/dead-letters?${query}`])
  // After five runs Postgres may switch to a generic plan, so the median is taken past that point.
  return timeRoutes(database, { ...Object.fromEntries(paths), 'one letter': '/dead-letters/500' }, 13)
}

export async function timeSummaries(database: PostgresDatabase): Promise<Figures> {
  const { middle } = await landmarks(database)
  const paths = {
    groups: '/dead-letters/groups',
    'groups of a queue': '/dead-letters/groups?queue=events',
    'groups of a topic': '/dead-letters/groups?topic=topic.3',
    'groups since': `/dead-letters/groups?since=${middle}`,
    timeline: '/dead-letters/timeline',
    stats: '/stats',
  }
  return timeRoutes(database, paths, 3)
}

/** The worst case: no index serves `q`, and this text is only in one of the oldest letters. */
export async function timeSearch(database: PostgresDatabase): Promise<Figures> {
  const { event } = await landmarks(database)
  const call = client(database)
  const path = `/dead-letters?q=${event}`
  const onePage = await timeRoutes(database, { 'rare text, one page': path }, 13)
  const start = performance.now()
  let page = await call<DeadLetterList>(path)
  while (page.next_cursor) page = await call<DeadLetterList>(`${path}&cursor=${page.next_cursor}`)
  return { ...onePage, 'rare text, every page': performance.now() - start }
}

/** Replays one topic, which is a tenth of the table, and weighs the live heap on the way. */
export async function timeReplay(database: PostgresDatabase, topic: string): Promise<Figures> {
  setFlagsFromString('--expose-gc')
  const collect: () => void = runInNewContext('gc')
  const call = client(database)
  const heaps: number[] = []
  let [count, ms, steps] = [0, 0, 0]
  let cursor: string | null = null
  do {
    const start = performance.now()
    const step: ActionResult = await call('/dead-letters/replay', { filter: { topic }, cursor })
    ms += performance.now() - start
    count += step.count
    cursor = step.next_cursor
    if (steps++ % 10 === 0) {
      collect()
      heaps.push(process.memoryUsage().heapUsed / 1e6)
    }
  } while (cursor)
  const [first = 0] = heaps
  return { [`replay of ${count}`]: ms, 'heap after one step, MB': first, 'heap at most, MB': Math.max(...heaps) }
}

/** Records in batches of 500. */
export async function timeRecording(database: PostgresDatabase, count: number): Promise<Figures> {
  const error = Object.assign(new Error('The gateway timed out'), { stack: STACK })
  const batches = Array.from({ length: count / 500 }, () =>
    Array.from({ length: 500 }, () => {
      const id = crypto.randomUUID()
      const event = { event_id: id, topic: 'recorded', payload: id.repeat(5) }
      const message = { id, body: JSON.stringify(event), attempt: 1 }
      return buildDeadLetter({ queue: 'events', message, event, reason: 'permanent', error })
    }),
  )
  const start = performance.now()
  for (const batch of batches) await database.deadLetters.record(batch)
  return { [`recording ${count}`]: performance.now() - start }
}
