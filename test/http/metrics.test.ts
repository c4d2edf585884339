import { expect, test } from 'vitest'
import { letter } from '../support/dead-letters.ts'
import { serve } from './client.ts'

const depth = { ready: 3, delayed: 2, inFlight: 1, oldestAgeMs: 1500 }
const queues = [
  { name: 'events', kind: 'test', depth: async () => depth },
  { name: 'do"wn\n', kind: 'test', depth: () => Promise.reject(new Error('unreachable')) },
]

test('stats add up what the queues can tell', async () => {
  const { call, store, faults } = serve({ queues })
  await store.record([letter(), letter({ queue: 'retired' })])
  expect((await call('/internal/stats')).body).toMatchObject({
    ready: 3,
    delayed: 2,
    inFlight: 1,
    dead: 2,
    queues: [
      { depth, dead: 1 },
      { depth: null, dead: 0 },
    ],
  })
  expect(faults).toHaveLength(1)
})

test('metrics give outcomes, handler time, depth, age and dead letters', async () => {
  const { call, store, application } = serve({ queues })
  await store.record([letter()])
  for (const ms of [5, 7, 900_000])
    application.observer({ type: 'ran', queue: 'events', consumer: 'c', ms, ok: ms < 10 })
  application.observer({ type: 'retry', subject: { queue: 'events', messageId: '1' }, error: 'x', delayMs: 1 })
  application.observer({ type: 'dead-letter', letter: letter(), error: 'x' })
  application.observer({ type: 'breaker', queue: 'events', open: true })
  expect((await call('/internal/metrics')).body.split('\n')).toEqual(
    expect.arrayContaining([
      'settleq_messages_total{queue="events",outcome="handled"} 2',
      'settleq_messages_total{queue="events",outcome="retried"} 1',
      'settleq_messages_total{queue="do\\"wn\\n",outcome="handled"} 0',
      'settleq_dead_letters_total{queue="events",reason="permanent"} 1',
      'settleq_handler_duration_seconds_bucket{queue="events",consumer="c",le="0.005"} 1',
      'settleq_handler_duration_seconds_bucket{queue="events",consumer="c",le="300"} 2',
      'settleq_handler_duration_seconds_bucket{queue="events",consumer="c",le="+Inf"} 3',
      'settleq_handler_duration_seconds_sum{queue="events",consumer="c"} 900.012',
      'settleq_faults_total{operation="depth"} 1',
      'settleq_breaker_open{queue="events"} 1',
      'settleq_queue_depth{queue="events",state="ready"} 3',
      'settleq_oldest_message_age_seconds{queue="events"} 1.5',
      'settleq_unresolved_dead_letters{queue="events"} 1',
    ]),
  )
})

test('the series do not grow with topics or errors', async () => {
  const { call, application } = serve()
  const lines = async () => (await call('/internal/metrics')).body.split('\n').length
  const before = await lines()
  for (const topic of 'abcdefgh') application.observer({ type: 'dead-letter', letter: letter({ topic, error: topic }) })
  expect(await lines()).toBe(before)
})

test.each([
  ['refuses', () => Promise.reject(new Error())],
  ['never answers', () => new Promise(() => {})],
])('counters and depths are served while the database %s', async (_how, count) => {
  const { call } = serve({ queues, database: { kind: 'postgres', deadLetters: { count } } })
  const { body } = await call('/internal/metrics')
  expect(body).toContain('settleq_faults_total{operation="metrics"} 2')
  expect(body).toContain('settleq_queue_depth{queue="events",state="ready"} 3')
})
