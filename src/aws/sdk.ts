import { systemClock } from '../core/clock.ts'
import { describeError, summarise } from '../core/describe-error.ts'
import { durationOption, invalidOption } from '../core/options.ts'
import { type Duration, SettleqError } from '../ports/index.ts'

/** An AWS SDK v3 client. It is typed by its shape, so that a user of one SDK package needs no types of the other. */
export interface AwsClient {
  send(command: never, options: never): unknown
}

export interface RequestOptions {
  /** The longest that one call may take, the SDK's own retries included. A long poll adds its wait. Default `'10s'`. */
  requestTimeout?: Duration
}

/** What every batch call answers with, under HTTP 200. */
export interface BatchResponse {
  Successful?: { Id?: string }[]
  Failed?: { Id?: string; Code?: string; Message?: string; SenderFault?: boolean }[]
}

/** One caller's way to AWS: its client, and how long a call may take. */
export class Connection {
  readonly #client: AwsClient
  readonly #timeoutMs: number

  constructor(client: AwsClient, { requestTimeout = '10s' }: RequestOptions) {
    if (typeof client?.send !== 'function') throw invalidOption('client', 'an AWS SDK v3 client', client)
    this.#client = client
    this.#timeoutMs = durationOption('requestTimeout', requestTimeout, 1)
  }

  /** The SDK has no timeout of its own, and its abort signal does not reach a credential provider: hence the race. */
  async call<Output>(command: object, waitMs: number = 0): Promise<Output> {
    const limitMs = this.#timeoutMs + waitMs
    const controller = new AbortController()
    let cancel = (): void => {}
    const deadline = new Promise<never>((_resolve, reject) => {
      cancel = systemClock.after(limitMs, () => {
        reject(new SettleqError('TIMEOUT', `AWS did not answer within ${limitMs} ms.`))
        controller.abort()
      })
    })
    // A shorter requestTimeout on the caller's client would cut every long poll off.
    const options = { abortSignal: controller.signal, ...(waitMs > 0 && { requestTimeout: 2 * limitMs }) }
    try {
      return (await Promise.race([this.#client.send(command as never, options as never), deadline])) as Output
    } finally {
      cancel()
    }
  }

  /** Raises the client's socket limit by one while the poll is open, so that no other call waits behind it. */
  async poll<Output>(command: object, waitMs: number): Promise<Output> {
    const { httpAgent, httpsAgent } =
      (this.#client as PooledClient).config?.requestHandler?.httpHandlerConfigs?.() ?? {}
    const agents = [httpAgent, httpsAgent].filter((agent) => agent !== undefined)
    for (const agent of agents) agent.maxSockets++
    try {
      return await this.call(command, waitMs)
    } finally {
      for (const agent of agents) agent.maxSockets--
    }
  }
}

interface PooledClient {
  config?: {
    requestHandler?: { httpHandlerConfigs?(): Partial<Record<'httpAgent' | 'httpsAgent', { maxSockets: number }>> }
  }
}

/** For each entry of a batch whose ids were its indexes: why it failed, or nothing. */
export function entryErrors(count: number, { Successful = [], Failed = [] }: BatchResponse): (Error | undefined)[] {
  return Array.from({ length: count }, (_, index) => {
    const isEntry = ({ Id }: { Id?: string }): boolean => Id === String(index)
    if (Successful.some(isEntry)) return undefined
    const { Code = 'InternalError', Message = 'AWS gave no reason.', SenderFault } = Failed.find(isEntry) ?? {}
    return Object.assign(new Error(Message), { name: Code, $fault: SenderFault ? 'client' : 'server' })
  })
}

export function reasonOf(error: unknown): string {
  return summarise(describeError(error))
}
