import { createWorker } from 'settleq/worker'
import { feed, isFeedRequest, settings } from './app.ts'
import { type Env, openStorage } from './bindings.ts'

const worker = createWorker((env: Env) => {
  const { consumers, retry, queueOptions } = settings(env)
  const { database, store } = openStorage(env)
  const dlq = { name: `${env.QUEUE_NAME}-dlq`, producer: env.EVENTS_DLQ }
  const queues = [{ name: env.QUEUE_NAME, producer: env.EVENTS, dlq, ...queueOptions }]
  return { consumers, retry, database, queues, deps: { store } }
})

export default {
  queue: worker.queue,
  fetch(request, env, ctx): Promise<Response> {
    if (!isFeedRequest(request)) return worker.fetch(request, env, ctx)
    const { database, store } = openStorage(env)
    return feed(request, env, store).finally(() => database.close())
  },
} satisfies ExportedHandler<Env>
