export type { AwsClient } from './sdk.ts'
export { SnsTopic, type SnsTopicOptions } from './sns-topic.ts'
export { SqsQueue, type SqsQueueOptions } from './sqs-queue.ts'
export type { MessageAttribute } from './wire.ts'
