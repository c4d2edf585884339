// Moves committed events from the outbox to SQS, until SIGTERM or SIGINT.
import { SQSClient } from '@aws-sdk/client-sqs'
import { envelope } from 'settleq'
import { SqsQueue } from 'settleq/aws'
import { Consumer, PipelineStoppedError } from 'settleq/native'
import { postgresDatabase } from 'settleq/postgres'

const { DATABASE_URL = '', SQS_QUEUE = '' } = process.env
const client = new SQSClient()
const outbox = postgresDatabase(DATABASE_URL).queue('outbox')

try {
  await new Consumer(outbox, { codec: envelope() }).pipeTo(new SqsQueue(SQS_QUEUE, client))
} catch (error) {
  if (!(error instanceof PipelineStoppedError)) throw error
} finally {
  client.destroy()
}
