import { type Copy, unwrapCopy } from './copy.ts'

// Cloudflare's types, as far as settleq uses them. Users then need no particular version of Cloudflare's own.

interface CloudflareDelivery {
  readonly id: string
  readonly body: unknown
  readonly attempts: number
  ack(): void
  retry(options: { delaySeconds: number }): void
}

export interface CloudflareBatch {
  readonly queue: string
  readonly messages: readonly CloudflareDelivery[]
}

export interface InvocationContext {
  waitUntil(promise: Promise<unknown>): void
}

export function toMessage({ id, body, attempts }: CloudflareDelivery): Copy {
  // Bytes come as a Uint8Array from Cloudflare's runtime, and as an ArrayBuffer from the local broker.
  const message = { id, body: body instanceof ArrayBuffer ? new Uint8Array(body) : body, attempt: attempts }
  return unwrapCopy(message) ?? message
}
