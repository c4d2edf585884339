export {
  adapterConformance,
  type ConformanceCase,
  type ConformanceCaseName,
  type ConformanceOptions,
  type ConformanceTarget,
} from './conformance.ts'
export type { Run } from './runs.ts'
export { createTestQueue, type TestQueue, type TestQueueOptions } from './test-queue.ts'
