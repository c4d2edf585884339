import { expect, test } from 'vitest'
import { createDatabase } from '../support/database.ts'
import { startProxy } from '../support/tcp-proxy.ts'
import { child, deadLetters, EMPTY, events, postgresWith, temporaryFolder } from './support.ts'

const CLEAN = { code: 0, signal: null }
const job = (event_id, payload) => ({ event_id, topic: 'job', payload })

async function signal(run, name = 'SIGTERM') {
  run.process.kill(name)
  await run.printed(new RegExp(`got ${name}`))
}

test.each([
  ['SIGTERM', 'postgres'],
  ['SIGINT', 'postgres'],
  ['SIGTERM', 'memory'],
  ['SIGINT', 'memory'],
])('%s ends an idle %s service promptly, with no call to process.exit', async (name, kind) => {
  const run = child('service', { database: kind === 'memory' ? 'memory:' : await createDatabase(), port: 0 })
  const [, url] = await run.printed(/ready (\S+)/)
  // Leaves a keep-alive connection open.
  expect((await fetch(`${url}/healthz`)).status).toBe(200)
  const since = performance.now()
  expect(await run.kill(name)).toEqual(CLEAN)
  // Under any timer or keep-alive that could have held it.
  expect(performance.now() - since).toBeLessThan(4000)
  expect(run.lines().slice(1)).toEqual(['callback', 'resolved signal'])
})

test('a service on the embedded database ends by itself after a signal', async () => {
  const run = child('service', { database: `embedded:${temporaryFolder()}` })
  await run.printed(/ready/)
  expect(await run.kill('SIGTERM')).toEqual(CLEAN)
})

test('a process that only sends ends after stop, however often it sends again', async () => {
  const { database, observer } = await postgresWith([])
  expect(await child('sender', { database }).exited).toEqual(CLEAN)
  expect(await observer.stats()).toMatchObject({ ready: 2 })
})

test('a signal during start-up starts no handler and closes what was opened', async () => {
  const run = child('service', { database: 'memory:', slowStart: true, echoSignals: true })
  await run.printed(/starting/)
  await signal(run)
  expect(await run.kill('SIGUSR2')).toEqual(CLEAN)
  expect(run.lines().filter((line) => !line.startsWith('ready'))).toEqual([
    'starting',
    'got SIGTERM',
    'adapter stopped',
    'callback',
    'resolved signal',
  ])
})

test('mid-drain an ack, a send and a dead letter all land, a second signal changes nothing, and the callback is last', async () => {
  const { database, observer } = await postgresWith([
    job('succeeds', { gated: true }),
    job('sends', { gated: true, send: true }),
    job('fails', { gated: true, fail: true }),
    job('unstarted', {}),
  ])
  const run = child('service', { database, concurrency: 3, echoSignals: true })
  await expect.poll(() => run.lines('start')).toHaveLength(3)
  await signal(run, 'SIGTERM')
  await signal(run, 'SIGINT')
  expect(run.lines('callback')).toEqual([])
  expect(await run.kill('SIGUSR2')).toEqual(CLEAN)

  expect(run.lines('done').sort()).toEqual(['done sends', 'done succeeds'])
  expect(run.lines('aborted')).toEqual([])
  expect(run.lines('callback')).toHaveLength(1)
  expect(run.lines().slice(-2)).toEqual(['callback', 'resolved signal'])
  expect(await observer.stats()).toMatchObject({ ...EMPTY, ready: 2, dead: 1 })
})

test('a spent budget aborts the handler, names its event and releases it before an uncaught rejection ends the process', async () => {
  const { database, observer } = await postgresWith([job('stuck', { hang: true })])
  const run = child('service', { database, timeout: '300ms', lease: '10m', uncaught: true })
  await run.printed(/start stuck/)
  const since = performance.now()
  expect(await run.kill('SIGTERM')).toEqual({ code: 1, signal: null })
  expect(performance.now() - since).toBeGreaterThanOrEqual(300)
  expect(run.lines('aborted')).toEqual(['aborted stuck E3002'])
  expect(run.lines('rejected')).toEqual([expect.stringMatching(/E3002.*"stuck"/)])
  await expect.poll(() => observer.stats()).toMatchObject({ ...EMPTY, ready: 1 })
})

test.each([
  ['refuses connections before', 'refuse', true],
  ['refuses connections during', 'refuse', false],
  ['stops answering during', 'silent', false],
])('the run settles by the deadline when the database %s the drain', async (_, mode, before) => {
  const { database } = await postgresWith([job('a', { gated: true })])
  const proxy = await startProxy(database)
  const run = child('service', { database: proxy.url, timeout: '1s', echoSignals: true })
  await run.printed(/start a/)
  const fail = () => {
    proxy.mode = mode
    if (mode === 'refuse') proxy.cut()
  }
  if (before) fail()
  await signal(run)
  const since = performance.now()
  fail()
  run.process.kill('SIGUSR2')
  await run.printed(/rejected E3002/)
  expect(performance.now() - since).toBeLessThan(5000)
  await proxy.close()
  expect(await run.exited).toEqual(CLEAN)
  expect(run.lines('callback')).toHaveLength(1)
})

test("the application's own two-second clean-up completes", async () => {
  const run = child('service', { database: 'memory:', ownCleanup: true })
  await run.printed(/ready/)
  expect(await run.kill('SIGTERM')).toEqual(CLEAN)
  expect(run.lines().slice(-2)).toEqual(['resolved signal', 'own clean-up done'])
})

test('with shutdown: false the signal keeps its default effect', async () => {
  const run = child('service', { database: 'memory:', shutdown: false })
  await run.printed(/ready/)
  expect(await run.kill('SIGTERM')).toEqual({ code: null, signal: 'SIGTERM' })
})

test('two runs share one pair of listeners, and each ends in its own way', async () => {
  const run = child('two-runs')
  await run.printed(/running/)
  expect(await run.kill('SIGTERM')).toEqual(CLEAN)
  const lines = run.lines()
  expect(lines.slice(0, 2)).toEqual(['imported 0 0', 'running 1 1'])
  expect(lines.slice(2, 5).filter((line) => line !== 'service callback')).toEqual(['flushed', 'pipe callback'])
  expect(lines.slice(5)).toEqual(['service signal', 'pipe PipelineStoppedError E3001', 'ended 0 0'])
})

test('ten restarts in mid-backlog with maxAttempts: 1 lose nothing, run nothing twice and make no dead letter', async () => {
  const { database, observer } = await postgresWith([])
  const settings = { database, retry: { maxAttempts: 1 }, concurrency: 4 }
  const backlog = events(3000, () => ({ payload: { ms: 10 } }))
  await observer.sendBatch(backlog)
  const runs = []
  for (let restart = 0; restart < 10; restart++) {
    const run = child('service', settings)
    runs.push(run)
    await run.printed(/done/)
    expect(await run.kill('SIGTERM')).toEqual(CLEAN)
  }
  const left = await observer.stats()
  expect(left.inFlight).toBe(0)
  expect(left.ready).toBeGreaterThan(0)

  const last = child('service', { ...settings, concurrency: 200 })
  await expect.poll(() => observer.stats()).toMatchObject(EMPTY)
  await last.kill('SIGTERM')
  const started = [...runs, last].flatMap((run) => run.lines('start '))
  expect(started.sort()).toEqual(backlog.map(({ event_id }) => `start ${event_id}`).sort())
  expect(await deadLetters(observer.database)).toEqual([])
})
