import { setTimeout as sleep } from 'node:timers/promises'
import { Consumer } from 'settleq/native'
import { expect, test } from 'vitest'
import { usedFolder } from '../embedded/folders.ts'
import { child, consumerOf, deadLetters, EMPTY, events, postgresWith, serviceOf, silent } from './support.ts'

test.concurrent('a handler of five leases runs once, beside a second consumer', async ({ expect, onTestFinished }) => {
  const { database, observer } = await postgresWith(events(1), onTestFinished)
  const aborted = []
  const slow = consumerOf(async (_, { signal }) => {
    await sleep(10_000)
    aborted.push(signal.aborted)
  })
  const services = [1, 2].map(() => serviceOf({ database, lease: '2s', consumers: [slow] }, onTestFinished))
  await Promise.all(services.map((service) => service.start()))
  await expect.poll(() => aborted).toHaveLength(1)
  await Promise.all(services.map((service) => service.stop()))
  expect(aborted).toEqual([false])
  expect(await observer.stats()).toMatchObject(EMPTY)
})

test.concurrent('the pull API keeps a borrowed message past its lease', async ({ expect, onTestFinished }) => {
  const { observer } = await postgresWith(events(1), onTestFinished)
  const [holder, rival] = [1, 2].map(() => new Consumer(observer.database.queue('events'), { lease: '2s' }))
  await Promise.all([holder.start(), rival.start()])
  const message = await holder.fetch()
  const stolen = expect(rival.fetch()).rejects.toMatchObject({ code: 'E3003' })
  await sleep(5000)
  await holder.delete(message)
  await Promise.all([holder.stop(), rival.stop(), stolen])
  expect(await observer.stats()).toMatchObject(EMPTY)
})

test.concurrent("a killed process's message comes back with no attempt used", async ({ expect, onTestFinished }) => {
  const { database } = await postgresWith([{ topic: 'job', payload: { hang: true } }], onTestFinished)
  const run = child('service', { database, lease: '2s' }, onTestFinished)
  await run.printed(/start/)
  await run.kill()
  const since = performance.now()
  const attempts = []
  await serviceOf({ database, consumers: [consumerOf((_, ctx) => attempts.push(ctx.attempt))] }, onTestFinished).start()
  await expect.poll(() => attempts).toEqual([1])
  // Far below the 30 s lease of the survivor.
  expect(performance.now() - since).toBeLessThan(15_000)
})

test.concurrent('a frozen owner that wakes and fails cannot undo the new owner', async ({ expect, onTestFinished }) => {
  const sent = [{ event_id: 'a', topic: 'job', payload: { gated: true, fail: true } }]
  const { database, observer } = await postgresWith(sent, onTestFinished)
  const frozen = child('service', { database, lease: '1s' }, onTestFinished)
  await frozen.printed(/start a/)
  frozen.process.kill('SIGSTOP')
  await serviceOf({ database, consumers: [consumerOf(() => {})] }, onTestFinished).start()
  await expect.poll(() => observer.stats()).toMatchObject(EMPTY)

  frozen.process.kill('SIGCONT')
  await frozen.printed(/aborted a E2006/)
  frozen.process.kill('SIGUSR2')
  await frozen.printed(/failing a/)
  expect(await frozen.kill('SIGTERM')).toEqual({ code: 0, signal: null })
  expect(await observer.stats()).toMatchObject(EMPTY)
})

test.concurrent('a handler that ends during an extension is settled once, with no error', async ({
  expect,
  onTestFinished,
}) => {
  const { observer } = await postgresWith(events(1), onTestFinished)
  const adapter = observer.database.queue('events')
  const [extend, settle] = [adapter.extend.bind(adapter), adapter.settle.bind(adapter)]
  const extending = Promise.withResolvers()
  const steps = []
  adapter.extend = async (messages) => {
    extending.resolve()
    await sleep(100)
    return extend(messages).finally(() => steps.push('extended'))
  }
  adapter.settle = (settlements) => {
    steps.push(...settlements.map(({ kind }) => kind))
    return settle(settlements)
  }
  const consumers = [consumerOf(() => extending.promise)]
  const onError = (error) => steps.push(error)
  const service = serviceOf({ queues: [{ adapter }], lease: '6s', consumers, onError, logger: silent }, onTestFinished)
  await service.start()
  await extending.promise
  await service.stop()
  expect(steps).toEqual(['extended', 'ack'])
  expect(await observer.stats()).toMatchObject(EMPTY)
})

test.concurrent('one body that exits the process is singled out from 500 good ones', async ({
  expect,
  onTestFinished,
}) => {
  const good = events(500, () => ({ payload: { ms: 2 } }))
  const poison = { event_id: 'poison', topic: 'job', payload: { exit: true } }
  const { database, observer } = await postgresWith(good.toSpliced(250, 0, poison), onTestFinished)
  const runs = []
  let supervising = true
  const supervisor = (async () => {
    while (supervising) {
      runs.push(child('service', { database, lease: '1s' }, onTestFinished))
      await runs.at(-1).exited
    }
  })()
  onTestFinished(() => {
    supervising = false
  })
  await expect.poll(() => observer.stats(), { interval: 200 }).toMatchObject({ ...EMPTY, dead: 1 })
  supervising = false
  await Promise.all([runs.at(-1).kill('SIGTERM'), supervisor])

  expect(await deadLetters(observer.database)).toMatchObject([{ event_id: 'poison', reason: 'crashed' }])
  expect(new Set(runs.flatMap((run) => run.lines('done'))).size).toBe(500)
})

test('on the embedded database too, the body that exits the process is singled out', { timeout: 240_000 }, async () => {
  const database = `embedded:${await usedFolder()}`
  const observer = serviceOf({ database })
  await observer.sendBatch(events(20, (n) => ({ payload: n === 10 ? { exit: true } : { ms: 2 } })))
  await observer.stop()
  // Two crashes make it a suspect, and three more alone convict it.
  for (let crash = 0; crash < 5; crash++) expect(await child('service', { database }).exited).toMatchObject({ code: 1 })

  await serviceOf({ database: observer.database, consumers: [consumerOf(() => {})] }).start()
  await expect.poll(() => observer.stats()).toMatchObject({ ...EMPTY, dead: 1 })
  expect(await deadLetters(observer.database)).toMatchObject([{ event_id: 'e10', reason: 'crashed' }])
})

test('work resumes after the timeout when every slot holds a handler that never settles', async () => {
  const handled = []
  const handle = ({ payload }) => (payload.n < 4 ? new Promise(() => {}) : handled.push(payload.n))
  const service = serviceOf({
    database: 'memory:',
    concurrency: 4,
    consumers: [consumerOf(handle, { timeout: '100ms', retry: { maxAttempts: 1 } })],
  })
  await service.sendBatch(events(6))
  await service.start()
  await expect.poll(() => service.stats()).toMatchObject({ ...EMPTY, dead: 4 })
  expect(handled).toEqual([4, 5])
})

test('a process that was frozen during a claim starts nothing from it once the lease is gone', async () => {
  const { database, observer } = await postgresWith([])
  const frozen = child('service', { database, lease: '1s' })
  await frozen.printed(/ready/)
  await observer.database.transaction(async (tx) => {
    await observer.send({ event_id: 'stale', topic: 'job', payload: {} }, { tx })
    await tx.query('lock table settleq.messages')
    const waiting = "select 1 from pg_locks where not granted and relation = 'settleq.messages'::regclass"
    await expect.poll(() => tx.query(waiting)).toHaveLength(1)
    frozen.process.kill('SIGSTOP')
  })
  await expect
    .poll(() => observer.database.query('select 1 from settleq.messages where lease is not null'))
    .toHaveLength(1)
  const successor = serviceOf({ database, consumers: [consumerOf(() => {})] })
  await successor.start()
  await expect.poll(() => observer.stats()).toMatchObject(EMPTY)
  await successor.stop()

  frozen.process.kill('SIGCONT')
  await observer.send({ event_id: 'fresh', topic: 'job', payload: {} })
  await frozen.printed(/done fresh/)
  expect(frozen.lines('start')).toEqual(['start fresh'])
})
