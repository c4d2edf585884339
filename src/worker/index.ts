export { memoryDatabase } from '../memory/database.ts'
export { createProducer, type ProducerOptions } from './create-producer.ts'
export { createWorker, type QueueWorker } from './create-worker.ts'
export type { WorkerOptions, WorkerQueue } from './options.ts'
