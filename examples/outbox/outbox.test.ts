import { ReceiveMessageCommand } from '@aws-sdk/client-sqs'
import postgres from 'postgres'
import { expect, onTestFinished, test } from 'vitest'
import { startAws } from '../../test/support/aws.ts'
import { spawnNode } from '../../test/support/child.ts'
import { createDatabase } from '../../test/support/database.ts'
import { openOrders } from './orders.ts'

test('committed orders reach SQS, and one that rolled back does not', async () => {
  const [aws, url] = await Promise.all([startAws(), createDatabase()])
  const sql = postgres(url)
  onTestFinished(() => Promise.all([aws.stop(), sql.end()]))
  const queue = await aws.createQueue()
  const placeOrder = await openOrders(sql)
  await placeOrder('A-1', 100)
  await expect(placeOrder('A-1', 999)).rejects.toThrow('duplicate key')
  await placeOrder('A-2', 200)

  const env = { ...aws.env, DATABASE_URL: url, SQS_QUEUE: aws.endpoint + new URL(queue.url).pathname }
  const relay = spawnNode(new URL('relay.ts', import.meta.url), { env })
  onTestFinished(() => relay.kill())
  await expect.poll(async () => (await sql`select from settleq.messages`).length).toBe(0)
  expect(await relay.kill('SIGTERM')).toEqual({ code: 0, signal: null })

  const { Messages } = await aws.sqs.send(new ReceiveMessageCommand({ QueueUrl: queue.url, MaxNumberOfMessages: 10 }))
  expect(Messages.map(({ Body }) => JSON.parse(Body).payload.cents).sort()).toEqual([100, 200])
})
