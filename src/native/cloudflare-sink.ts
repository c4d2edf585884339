import * as v from 'valibot'
import { exactText } from '../core/body.ts'
import {
  type Cargo,
  type CloudflareMessage,
  cloudflareSink,
  packBody,
  publishError,
} from '../core/cloudflare-limits.ts'
import { durationOption, invalidOption } from '../core/options.ts'
import { type Duration, SettleqError, type Sink } from '../ports/index.ts'

export interface CloudflareSinkOptions {
  accountId: string
  /** The queue's id, not its name. `wrangler queues info <name>` shows it. */
  queueId: string
  /** An API token that may write to Queues. */
  token: string
  /** For one request. Default `'30s'`. */
  timeout?: Duration
  /** Default `https://api.cloudflare.com/client/v4`. */
  baseUrl?: string
}

const Answer = v.object({
  success: v.boolean(),
  errors: v.fallback(v.array(v.object({ code: v.number(), message: v.string() })), []),
})

/** Sends to a Cloudflare queue from outside a Worker, through the HTTP API. */
export class CloudflareSink implements Sink {
  readonly send: Sink['send']
  readonly refusal: NonNullable<Sink['refusal']>
  readonly #url: string
  readonly #token: string
  readonly #timeoutMs: number

  constructor(options: CloudflareSinkOptions) {
    const { accountId, queueId, token, timeout = '30s', baseUrl = 'https://api.cloudflare.com/client/v4' } = options
    if (!/^https?:\/\//.test(baseUrl) || !URL.canParse(baseUrl)) throw invalidOption('baseUrl', 'an HTTP URL', baseUrl)
    const queue = `accounts/${idOption('accountId', accountId)}/queues/${idOption('queueId', queueId)}`
    this.#url = `${baseUrl.replace(/\/$/, '')}/${queue}/messages/batch`
    this.#token = tokenOption(token)
    this.#timeoutMs = Math.ceil(durationOption('timeout', timeout, 1))
    const sink = cloudflareSink({ pack, publish: (messages) => this.#publish(messages) })
    this.send = sink.send
    this.refusal = sink.refusal
  }

  async #publish(batch: readonly CloudflareMessage[]): Promise<void> {
    const messages = batch.map(({ body, contentType, delaySeconds }) => ({
      body,
      content_type: contentType,
      delay_seconds: delaySeconds,
    }))
    const response = await fetch(this.#url, {
      method: 'POST',
      headers: { authorization: `Bearer ${this.#token}`, 'content-type': 'application/json' },
      body: JSON.stringify({ messages }),
      redirect: 'error',
      signal: AbortSignal.timeout(this.#timeoutMs),
    }).catch((cause: unknown) => {
      throw publishError("Cloudflare's API did not answer.", undefined, { cause })
    })
    // A proxy may answer with a page of its own, even under status 200.
    const parsed = v.safeParse(Answer, await response.json().catch(() => undefined))
    const answer = parsed.success ? parsed.output : undefined
    if (response.ok && answer?.success) return
    const [first] = answer?.errors ?? []
    const why = first?.message ?? 'it did not confirm the messages.'
    throw publishError(`Cloudflare's API answered ${response.status}: ${why}`, first?.code, {
      retryAfter: Number(response.headers.get('retry-after')) * 1_000 || undefined,
    })
  }
}

function pack(body: unknown): Cargo | string {
  const cargo = packBody(body instanceof Uint8Array ? (exactText(body) ?? body) : body)
  const carried = cargo.contentType === 'text' || cargo.contentType === 'json'
  return carried ? cargo : "Cloudflare's HTTP API carries only text and JSON."
}

function idOption(field: string, value: unknown): string {
  if (typeof value === 'string' && /^[\da-f]{32}$/i.test(value.trim().replaceAll('-', ''))) return value.trim()
  throw invalidOption(field, 'an id of 32 hexadecimal digits', value)
}

// Checked here because the error that fetch throws for a bad header quotes it.
function tokenOption(value: unknown): string {
  if (typeof value === 'string' && /^[!-~]+$/.test(value.trim())) return value.trim()
  throw new SettleqError('INVALID_OPTION', 'token must be a Cloudflare API token, with no spaces in it.')
}
