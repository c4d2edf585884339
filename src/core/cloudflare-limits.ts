import { ConsumerError, type OutgoingMessage, type SendResult, type Sink } from '../ports/index.ts'
import { storeBody } from './body.ts'
import { splitBatches } from './split.ts'
import { byteLength, isStorable } from './text.ts'

// Cloudflare allows 128,000, of which its own metadata takes "about 100".
const LARGEST_BODY_BYTES = 127_800
const METADATA_BYTES = 100
const LONGEST_DELAY_MS = 86_400_000
const BATCH = { maxCount: 100, maxBytes: 256_000 }
// A Worker may wait on six requests at once.
const PARALLEL_SENDS = 6

const REFUSAL_CODES: readonly unknown[] = [10_202, 10_203, 10_204, 10_205, 10_206, 10_207, 10_208]

/** A body as Cloudflare is to carry it. */
export interface Cargo {
  readonly body: unknown
  readonly contentType: 'text' | 'bytes' | 'json' | 'v8'
  readonly bytes: number
}

export interface CloudflareMessage extends Cargo {
  readonly delaySeconds: number | undefined
}

/** One way of reaching a queue: its binding, or the HTTP API. */
export interface Transport {
  /** Gives the reason, for a body that it cannot carry. */
  pack(body: unknown): Cargo | string
  /** Stores the messages, which are within the limits, or rejects with a `publishError`. */
  publish(messages: readonly CloudflareMessage[]): Promise<void>
}

type Parcel = CloudflareMessage & { readonly index: number }

/** Whole seconds, never sooner than asked unless that is past Cloudflare's longest delay. */
export function delaySeconds(delayMs: number): number {
  return Math.ceil(Math.min(LONGEST_DELAY_MS, delayMs) / 1_000)
}

/** Picks the content type under which the body arrives as the same value. */
export function packBody(body: unknown): Cargo {
  if (body instanceof Uint8Array) return { body, contentType: 'bytes', bytes: body.byteLength }
  if (typeof body === 'string') {
    // workerd cuts `text` at its first NUL, and UTF-8 has no lone surrogates. JSON carries both.
    return isStorable(body)
      ? { body, contentType: 'text', bytes: byteLength(body) }
      : { body, contentType: 'json', bytes: byteLength(JSON.stringify(body)) }
  }
  const stored = storeBody(body)
  return { body, contentType: stored.content_type, bytes: byteLength(stored.body) }
}

/** Permanent only where Cloudflare blames the content. An outage or a misconfiguration keeps the message. */
export function publishError(
  message: string,
  code: number | undefined,
  options: { cause?: unknown; retryAfter?: number },
): ConsumerError {
  const kind = REFUSAL_CODES.includes(code) ? 'permanent' : 'transient'
  return ConsumerError[kind](message, { ...options, code: code?.toString() })
}

/** A sink that keeps within Cloudflare's limits on size, count and delay. */
export function cloudflareSink({ pack, publish }: Transport): Required<Pick<Sink, 'send' | 'refusal'>> {
  function prepare({ body, delayMs }: OutgoingMessage): CloudflareMessage | string {
    const cargo = pack(body)
    if (typeof cargo === 'string') return cargo
    if (cargo.bytes > LARGEST_BODY_BYTES) {
      return `its body is ${cargo.bytes} bytes, and a Cloudflare message holds at most ${LARGEST_BODY_BYTES}.`
    }
    if (delayMs === undefined) return { ...cargo, delaySeconds: undefined }
    if (delayMs > LONGEST_DELAY_MS) return 'Cloudflare delays a message by at most 24 hours.'
    return { ...cargo, delaySeconds: delaySeconds(delayMs) }
  }

  async function deliver(batch: readonly Parcel[], results: SendResult[]): Promise<void> {
    try {
      await publish(batch)
    } catch (error) {
      if (batch.length === 1 || !ConsumerError.is(error) || error.kind === 'transient') {
        for (const { index } of batch) results[index] = { ok: false, error }
        return
      }
      // A refusal names no message. Halving finds the guilty one, or a batch that is small enough.
      const middle = batch.length >> 1
      await deliver(batch.slice(0, middle), results)
      await deliver(batch.slice(middle), results)
    }
  }

  return {
    refusal(message: OutgoingMessage): string | undefined {
      const prepared = prepare(message)
      return typeof prepared === 'string' ? prepared : undefined
    },
    async send(messages: readonly OutgoingMessage[]): Promise<SendResult[]> {
      const parcels: Parcel[] = []
      const results = messages.map((message, index): SendResult => {
        const prepared = prepare(message)
        if (typeof prepared === 'string') {
          return { ok: false, error: ConsumerError.permanent(`The message cannot be sent: ${prepared}`) }
        }
        parcels.push({ ...prepared, index })
        return { ok: true }
      })
      const batches = splitBatches(parcels, { ...BATCH, sizeOf: ({ bytes }) => bytes + METADATA_BYTES }).values()
      const lane = async (): Promise<void> => {
        for (const batch of batches) await deliver(batch, results)
      }
      await Promise.all(Array.from({ length: PARALLEL_SENDS }, lane))
      return results
    },
  }
}
