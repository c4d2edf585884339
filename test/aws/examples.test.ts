import { expect, onTestFinished, test } from 'vitest'
import { spawnNode } from '../support/child.ts'
import { createDatabase } from '../support/database.ts'
import { aws, newQueue, take } from './support.ts'

function run(example, env) {
  const child = spawnNode(new URL(`../../examples/${example}/service.ts`, import.meta.url), {
    env: { ...aws.env, ...env },
  })
  onTestFinished(() => child.kill())
  return child
}

test('fanout: one order reaches both consumers, with raw delivery on for one and off for the other', async () => {
  const [billing, shipping, TOPIC_ARN] = [await newQueue(), await newQueue(), await aws.createTopic()]
  await aws.subscribe(TOPIC_ARN, billing, { RawMessageDelivery: 'true' })
  await aws.subscribe(TOPIC_ARN, shipping)
  const queues = { BILLING_URL: billing.url, SHIPPING_URL: shipping.url }
  const child = run('fanout', { ...queues, TOPIC_ARN, DATABASE_URL: await createDatabase(), WAIT_TIME_S: '1' })
  await Promise.all([child.printed(/charged/), child.printed(/shipped/)])
  expect(await child.kill('SIGTERM')).toEqual({ code: 0, signal: null })
  expect(child.stdout.trim().split('\n').sort()).toEqual(['charged 1550 for A-1', 'shipped A-1'])
  expect([await billing.size(), await shipping.size()]).toEqual([0, 0])
})

test('from sqs-consumer: a throw is retried, a return is an ack, and a bad body reaches the DLQ with its reason', async () => {
  const [source, dlq] = [await newQueue(), await newQueue()]
  await Promise.all([source.put('{"to":"a@example.com"}'), source.put('not JSON')])
  const child = run('from-sqs-consumer', {
    QUEUE_URL: source.url,
    DLQ_URL: dlq.url,
    WAIT_TIME: '1s',
    RETRY_DELAY: '0s',
  })
  await child.printed(/mailed a@example.com on attempt 2/)
  const [letter] = await take(dlq.queue, 1)
  expect(letter).toMatchObject({ body: 'not JSON', attributes: { 'settleq.reason': { StringValue: 'undecodable' } } })
  expect(await child.kill('SIGTERM')).toEqual({ code: 0, signal: null })
  expect(await source.size()).toBe(0)
})
