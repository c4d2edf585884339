import { envelope } from '../core/codecs.ts'
import { invalidOption } from '../core/options.ts'
import { createSender } from '../core/producer.ts'
import { type Codec, type Producer, type QueueBinding, SettleqError } from '../ports/index.ts'
import { bindingSink, isBinding, QUEUE_KIND } from './binding.ts'

export interface ProducerOptions {
  /** The queue's name, for spans and errors. A binding does not tell it. */
  name?: string
  codec?: Codec
}

/** Sends events through a producer binding, split to fit Cloudflare's limits. */
export function createProducer(binding: QueueBinding, options: ProducerOptions = {}): Producer {
  if (!isBinding(binding)) {
    throw invalidOption('The binding of createProducer', 'one of [[queues.producers]] in the wrangler config', binding)
  }
  const { name = 'queue', codec = envelope() } = options
  const target = { name, kind: QUEUE_KIND, codec, sink: bindingSink(binding) }
  return createSender((queue = name) => {
    if (queue === name) return target
    throw new SettleqError('UNKNOWN_QUEUE', `This producer has one queue. For "${queue}", make one from its binding.`)
  })
}
