import {
  type CloudflareMessage,
  cloudflareSink,
  packBody,
  publishError,
  type Transport,
} from '../core/cloudflare-limits.ts'
import { describeError } from '../core/describe-error.ts'
import { type QueueBinding, SettleqError, type Sink } from '../ports/index.ts'

type Entry = Parameters<QueueBinding['sendBatch']>[0][number]

/** What `/internal/info` and spans call this kind of queue. */
export const QUEUE_KIND = 'cloudflare'

export function isBinding(value: unknown): value is QueueBinding {
  return typeof (value as QueueBinding | undefined)?.sendBatch === 'function'
}

/** With no binding, every send fails, and all that needs none goes on working. */
export function queueSink(queue: string | undefined, binding: unknown, pack?: Transport['pack']): Sink {
  if (isBinding(binding)) return bindingSink(binding, pack)
  const why = `Queue "${queue}" has no producer binding. Add it under [[queues.producers]] in the wrangler config.`
  return { send: () => Promise.reject(new SettleqError('QUEUE_UNAVAILABLE', why)) }
}

export function bindingSink(binding: QueueBinding, pack: Transport['pack'] = packBody): Sink {
  async function publish(messages: readonly CloudflareMessage[]): Promise<void> {
    const entries = messages.map(({ body, contentType, delaySeconds }) => ({ body, contentType, delaySeconds }))
    try {
      // Never `send`, which detaches the buffer of a body that may have to be sent again.
      await binding.sendBatch(entries as Entry[])
    } catch (cause) {
      const { message } = describeError(cause)
      const code = /\((\d+)\)$/.exec(message)?.[1]
      throw publishError(message, code === undefined ? undefined : Number(code), { cause })
    }
  }
  return cloudflareSink({ pack, publish })
}
