/** What every contender's queue is driven through. */
export interface Client {
  send(payload: Payload): Promise<unknown>
  sendBatch(payloads: readonly Payload[], options?: BatchOptions): Promise<unknown>
  consume(handle: (payload: Payload) => void, style?: Style): Promise<unknown>
  /** Whether everything that was due has had its first outcome committed. */
  isSettled(): Promise<boolean>
  close(): Promise<unknown>
}

export interface Payload {
  readonly n: number
  readonly text: string
  /** When it was sent, by `now`. */
  readonly at?: number
}

export interface BatchOptions {
  readonly delayMs?: number
  readonly keyOf?: (payload: Payload) => string
  /** The handler's first failure is its last. */
  readonly oneAttempt?: boolean
}

/** settleq's other ways to consume. */
export type Style = 'schema' | 'transactional' | 'pull' | 'pipe'

export type QueueName = 'settleq' | 'graphile-worker' | 'pg-boss' | 'bullmq'

export async function openClient(name: QueueName, url: string): Promise<Client> {
  return (await import(`./${name}.ts`)).open(url)
}

/** Milliseconds on a clock that all processes share. */
export function now(): number {
  return Number(process.hrtime.bigint()) / 1e6
}
