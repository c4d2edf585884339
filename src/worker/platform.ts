// Cloudflare's types, as far as settleq uses them. Users then need no particular version of Cloudflare's own.

export interface CloudflareDelivery {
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
