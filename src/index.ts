export { requireToken } from './'
export { envelope, json, onestep, type PayloadCodecOptions, text } from './core/codecs.ts'
export { defineConsumer } from './core/define-consumer.ts'
export * from './ports/index.ts'
