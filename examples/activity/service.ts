import { envelope } from 'settleq'
import { createService, type QueueEntry, type Service } from 'settleq/native'
import type { PostgresDatabase } from 'settleq/postgres'
import { feed, isFeedRequest, settings } from './app.ts'
import type { Deps } from './consumer.ts'
import { migrate } from './migrate.ts'
import { memoryStore, sqlStore } from './store.ts'

/** The service, migrated and ready to run. */
export async function activityService(env: NodeJS.ProcessEnv): Promise<Service> {
  const { consumers, retry, queueOptions } = settings(env)
  const inMemory = env.DATABASE_URL === 'memory:'
  const database = (): PostgresDatabase => service.database as PostgresDatabase
  const store = inMemory ? memoryStore() : sqlStore((text, params) => database().query(text, params))
  const service = createService({
    consumers,
    retry,
    deps: { store },
    database: env.DATABASE_URL || undefined,
    queues: [{ ...(await queueOf(env)), ...queueOptions }],
    host: env.HOST || '127.0.0.1',
    port: Number(env.PORT || 8787),
    routes: (request) => (isFeedRequest(request) ? feed(request, env, store) : new Response(null, { status: 404 })),
  })
  if (!inMemory) await migrate(database())
  return service
}

async function queueOf({ SQS_QUEUE, SQS_WAIT_TIME }: NodeJS.ProcessEnv): Promise<QueueEntry<Deps>> {
  if (!SQS_QUEUE) return { name: 'events' }
  const [{ SqsQueue }, { SQSClient }] = await Promise.all([import('settleq/aws'), import('@aws-sdk/client-sqs')])
  // Or the SDK would prefer the host in the queue's URL to AWS_ENDPOINT_URL.
  const client = new SQSClient({ useQueueUrlAsEndpoint: false })
  return { adapter: new SqsQueue(SQS_QUEUE, client, { waitTime: SQS_WAIT_TIME }), codec: envelope() }
}
