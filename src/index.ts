export { envelope, json, onestep, type PayloadCodecOptions, text } from './core/codecs.ts'
export { defineConsumer } from './core/define-consumer.ts'
export { requireToken } from './http/gate.ts'
export * from './ports/index.ts'
