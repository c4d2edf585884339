import { expect, onTestFinished, test } from 'vitest'
import { startWorker } from '../support/workerd.ts'

async function start(example) {
  const config = `examples/${example}/wrangler.toml`
  const worker = await startWorker({ config, vars: { ADMIN_TOKEN: 'secret' }, batchTimeout: 0 })
  onTestFinished(worker.stop)
  const letters = async (basePath = '') => (await worker.call(`${basePath}/internal/dead-letters`)).dead_letters
  return { ...worker, letters, bindings: await worker.env() }
}

test('a Hono Worker keeps its routes, its cron and its producers', async () => {
  const { call, scheduled, letters, url } = await start('hono-worker')
  await call('/orders', { id: 'a1', cents: 250 })
  await call('/orders', { id: 'a2', cents: 'many' })
  await scheduled({ scheduledTime: new Date(1_000) })

  await expect.poll(() => call('/receipts/a1')).toEqual({ receipt: 'Paid 250 cents' })
  await expect.poll(() => call('/receipts/subscription-1000')).toEqual({ receipt: 'Paid 900 cents' })
  await expect
    .poll(() => letters('/queue'))
    .toMatchObject([{ body: '{"id":"a2","cents":"many"}', reason: 'permanent' }])
  expect((await fetch(`${url}/queue/internal/dead-letters`)).status).toBe(401)
})

test('R2 notifications keep an index, in whatever order they come', async () => {
  const { bindings, letters } = await start('r2-notifications')
  const { BUCKET, INDEX, UPLOADS } = bindings
  // The local bucket sends none by itself.
  const notify = (action, object) =>
    UPLOADS.send({ account: 'a', action, bucket: 'uploads', object, eventTime: new Date().toISOString() })

  await BUCKET.put('cat.png', 'meow')
  await notify('PutObject', { key: 'cat.png', size: 4, eTag: 'e' })
  await expect.poll(() => INDEX.get('cat.png')).toBe('4 bytes')

  await BUCKET.delete('cat.png')
  await notify('DeleteObject', { key: 'cat.png' })
  await notify('PutObject', { key: 'cat.png', size: 4, eTag: 'e' })
  await notify('PutObject', undefined)
  await expect.poll(() => letters()).toMatchObject([{ reason: 'undecodable', queue: 'uploads' }])
  expect(await INDEX.get('cat.png')).toBeNull()
})

test('two queues route their own topics, and keep their own dead letters', async () => {
  const { bindings, letters } = await start('two-queues')
  const { BILLING, MAIL, LEDGER } = bindings
  await BILLING.send({ event_id: '1', topic: 'invoice.paid', payload: { invoice: 'a' } })
  await BILLING.send({ event_id: '2', topic: 'invoice.refunded', payload: { invoice: 'b' } })
  await BILLING.send({ event_id: '3', topic: 'invoice.paid', payload: {} })
  await MAIL.send({ event_id: '4', topic: 'mail.receipt', payload: {} })

  const keys = async () => (await LEDGER.list()).keys.map(({ name }) => name)
  await expect.poll(keys).toEqual(['mailed/a', 'paid/a', 'refunded/b'])
  const places = async () => (await letters()).map(({ queue, consumer }) => `${queue} ${consumer}`).sort()
  await expect.poll(places).toEqual(['billing payments', 'mail mail'])
})
