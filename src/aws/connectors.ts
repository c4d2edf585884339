import { snsPackage, sqsPackage } from './packages.ts'
import type { AwsClient } from './sdk.ts'

// All that a file of resources needs of this folder, so that it takes one lazy import.
export { SnsTopic } from './sns-topic.ts'
export { SqsQueue } from './sqs-queue.ts'

type OwnClient = AwsClient & { destroy(): void }

export async function sqsClient(config: object): Promise<OwnClient> {
  return new (await sqsPackage()).SQSClient(config)
}

export async function snsClient(config: object): Promise<OwnClient> {
  return new (await snsPackage()).SNSClient(config)
}
