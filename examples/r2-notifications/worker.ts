// Keeps an index of a bucket from R2's event notifications, which know nothing of settleq's envelope.
import { type Context, defineConsumer, json } from 'settleq'
import { d1Database } from 'settleq/d1'
import { createWorker } from 'settleq/worker'

interface Env {
  UPLOADS: Queue
  UPLOADS_DLQ: Queue
  BUCKET: R2Bucket
  INDEX: KVNamespace
  DB: D1Database
}

interface Notification {
  action: string
  bucket: string
  object: { key: string }
  eventTime: string
}

const codec = json<Notification>({
  topic: ({ action }) => `r2.${action}`,
  // A notification has no id of its own.
  eventId: ({ action, bucket, object, eventTime }) => `${bucket}/${object.key} ${action} ${eventTime}`,
  key: ({ object }) => object.key,
})

const index = defineConsumer<Notification, Env>({
  name: 'index',
  topic: 'r2.*',
  // Notifications come in any order, so it asks the bucket rather than believe the action.
  async handle({ payload: { object } }, { deps }: Context<Env>): Promise<void> {
    const current = await deps.BUCKET.head(object.key)
    if (current) await deps.INDEX.put(object.key, `${current.size} bytes`)
    else await deps.INDEX.delete(object.key)
  },
})

export default createWorker((env: Env) => ({
  consumers: [index],
  queues: [{ name: 'uploads', producer: env.UPLOADS, dlq: { name: 'uploads-dlq', producer: env.UPLOADS_DLQ }, codec }],
  database: d1Database(env.DB),
  deps: env,
}))
