import { setTimeout as delay } from 'node:timers/promises'
import { CreateQueueCommand, type SQSClient } from '@aws-sdk/client-sqs'
import { json } from 'settleq'
import { SqsQueue } from 'settleq/aws'
import { createService } from 'settleq/native'
import { Consumer } from 'sqs-consumer'
import { clientsFor } from '../test/support/aws.ts'
import { spawnNode } from '../test/support/child.ts'
import type { Run, Scenario } from './harness.ts'

interface Payload {
  readonly slow: boolean
}

interface Workload {
  readonly messages: number
  /** Left out, each contender uses its default or its best. */
  readonly slots?: number
  handle(payload: Payload): unknown
}

interface Setting {
  readonly run: Run
  readonly client: SQSClient
  readonly url: string
  readonly workload: Workload
}

/** Makes a consumer ready, and resolves with the way to start it. */
type Contender = (setting: Setting) => Promise<() => unknown>

const settleq: Contender = async ({ run, client, url, workload }) => {
  const service = createService({
    consumers: [{ name: 'bench', topic: '*', handle: ({ payload }) => workload.handle(payload) }],
    // A short poll only makes the stop quick: with a backlog no receive waits.
    queues: [{ adapter: new SqsQueue(url, client, { waitTime: '1s' }), codec: json() }],
    concurrency: workload.slots,
    database: await run.database(),
  })
  run.after(() => service.stop())
  await service.database?.deadLetters.lastId()
  return service.start
}

// Its batch handler is its best: one delete call for the ten.
const sqsConsumer: Contender = async ({ run, client, url, workload }) => {
  const consumer = Consumer.create({
    sqs: client,
    queueUrl: url,
    batchSize: 10,
    waitTimeSeconds: 1,
    async handleMessageBatch(messages) {
      await Promise.all(messages.map(({ Body }) => workload.handle(JSON.parse(Body as string))))
      return messages
    },
  })
  run.after(() => consumer.stop({ abort: true }))
  return () => consumer.start()
}

/** Drains a backlog from an emulator in its own process. The clock stops when the last delete is answered. */
async function drain(
  run: Run,
  contender: Contender,
  workload: Workload,
  latencyMs: number,
): Promise<Record<'rate' | 'callsEach', number>> {
  const emulator = spawnNode(new URL('sqs/emulator.ts', import.meta.url))
  run.after(() => emulator.kill())
  const [endpoint] = await emulator.printed(/http:\S+/)
  const client: SQSClient = clientsFor(endpoint).sqs
  run.after(() => client.destroy())
  const url = (await client.send(new CreateQueueCommand({ QueueName: 'bench' }))).QueueUrl as string
  // The emulator delivers in random order, so the slow ones fall unevenly on the batches.
  const bodyOf = (index: number): string => JSON.stringify({ slow: index % 20 === 0, padding: 'x'.repeat(223) })
  await new SqsQueue(url, client).send(
    Array.from({ length: workload.messages }, (_, index) => ({ body: bodyOf(index) })),
  )

  const drained = Promise.withResolvers<void>()
  let calls = 0
  let deleted = 0
  client.middlewareStack.add(
    (next, { commandName }) =>
      async (args) => {
        calls++
        if (latencyMs > 0) await delay(latencyMs)
        const result = await next(args)
        if (commandName === 'DeleteMessageBatchCommand')
          deleted += (result.output as { Successful: [] }).Successful.length
        if (deleted >= workload.messages) drained.resolve()
        return result
      },
    { step: 'initialize' },
  )
  const start = await contender({ run, client, url, workload })
  const startedAt = performance.now()
  await start()
  await drained.promise
  return { rate: (1000 * deleted) / (performance.now() - startedAt), callsEach: calls / deleted }
}

function uneven({ quick }: Run): Workload {
  return { messages: quick ? 200 : 2_000, slots: 10, handle: ({ slow }) => delay(slow ? 200 : 10) }
}

function fast({ quick }: Run): Workload {
  return { messages: quick ? 500 : 3_000, handle: async () => {} }
}

export default [0, 20].flatMap((latencyMs): Scenario[] => {
  const suffix = latencyMs > 0 ? `, ${latencyMs} ms added to each call` : ''
  const contenders = (workload: (run: Run) => Workload, figure: 'rate' | 'callsEach'): Scenario['contenders'] => ({
    settleq: async (run) => (await drain(run, settleq, workload(run), latencyMs))[figure],
    'sqs-consumer': async (run) => (await drain(run, sqsConsumer, workload(run), latencyMs))[figure],
  })
  return [
    {
      name: `sqs: 10 slots, uneven handlers${suffix}`,
      unit: 'messages/s',
      better: 'higher',
      target: '≥ 4× sqs-consumer',
      contenders: contenders(uneven, 'rate'),
    },
    {
      name: `sqs: API calls, fast handlers${suffix}`,
      unit: 'calls a message',
      better: 'lower',
      target: '≤ 0.25',
      contenders: contenders(fast, 'callsEach'),
    },
  ]
})
