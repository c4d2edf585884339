export type { Run } from './runs.ts'
export { createTestQueue, type TestQueue, type TestQueueOptions } from './test-queue.ts'
