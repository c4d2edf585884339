// With sqs-consumer this was:
//
//   Consumer.create({
//     queueUrl: process.env.QUEUE_URL,
//     async handleMessage(message) {
//       const { to } = JSON.parse(message.Body)
//       if (!(await deliver(to))) return undefined // left on the queue
//       return message // deleted
//     },
//   }).start()
//
// The queue, its DLQ and its producers stay as they are, and no database is needed.
import { SQSClient } from '@aws-sdk/client-sqs'
import { ConsumerError, defineConsumer, json } from 'settleq'
import { SqsQueue } from 'settleq/aws'
import { createService } from 'settleq/native'
import { z } from 'zod'

const { QUEUE_URL = '', DLQ_URL = '', AWS_ENDPOINT_URL, WAIT_TIME, RETRY_DELAY } = process.env
const client = new SQSClient({ endpoint: AWS_ENDPOINT_URL })

/** Stands in for a mail server that is busy the first time it is asked for an address. */
const asked = new Set<string>()
async function deliver(to: string): Promise<boolean> {
  if (asked.has(to)) return true
  asked.add(to)
  return false
}

const mail = defineConsumer({
  name: 'mail',
  topic: '*',
  schema: z.object({ to: z.string() }),
  // sqs-consumer has no timeout unless it is given one. Here the default is five minutes.
  timeout: '30s',
  retry: { delay: RETRY_DELAY },
  async handle({ payload }, { attempt }) {
    // Any return is an ack, so a message that must come back has to throw.
    if (!(await deliver(payload.to))) throw ConsumerError.transient('the mail server is busy')
    console.log(`mailed ${payload.to} on attempt ${attempt}`)
  },
})

await createService({
  consumers: [mail],
  queues: [
    {
      adapter: new SqsQueue(QUEUE_URL, client, { waitTime: WAIT_TIME }),
      dlq: new SqsQueue(DLQ_URL, client),
      codec: json(),
      // One at a time, as sqs-consumer does by default. Here the default is 16.
      concurrency: 1,
    },
  ],
}).run()
client.destroy()
