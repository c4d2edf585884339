import { bodySize } from '../core/body.ts'
import { systemClock } from '../core/clock.ts'
import { invalidOption } from '../core/options.ts'
import {
  type Adapter,
  type AdapterCapabilities,
  type AdapterContext,
  type BasicAdapter,
  type BasicMessage,
  type BatchAdapter,
  type Cancel,
  type Clock,
  END_OF_QUEUE,
  type Message,
  type ReceiveRequest,
  type SettleFailure,
  type Settlement,
  SettleqError,
} from '../ports/index.ts'
import { Changes } from './changes.ts'
import { LONGEST_RECEIVE_MS } from './fetcher.ts'

const EMPTY_PAUSE_MS = 100
// What waits out a backoff is held in memory, so in an outage fetching must stop somewhere.
const MOST_BORROWED = 10_000
const MOST_BYTES_BORROWED = 64_000_000
const MOST_REMEMBERED_ATTEMPTS = 100_000

type Fetched = { value: Awaited<ReturnType<BasicAdapter['fetch']>> } | { error: unknown }

/** Any adapter in the one form that the engine works with. */
export function toBatchAdapter(adapter: Adapter, defaultName: string = 'events'): BatchAdapter {
  const batch = adapter as Partial<BatchAdapter> | undefined
  if (batch?.receive && batch.settle && batch.capabilities) return adapter as BatchAdapter
  const basic = adapter as BasicAdapter | undefined
  if ([basic?.fetch, basic?.delete, basic?.release].some((method) => typeof method !== 'function')) {
    throw invalidOption('adapter', 'an object with fetch, delete and release', adapter)
  }
  return new BasicAdapterBridge(basic as BasicAdapter, defaultName)
}

/** Supplies what `fetch`, `delete` and `release` lack: it counts attempts, and keeps a message through its backoff. */
class BasicAdapterBridge implements BatchAdapter {
  readonly name: string
  readonly kind: string = 'custom'
  readonly capabilities: AdapterCapabilities = {
    durable: true,
    // Nothing is known of its leases, so nothing is fetched far ahead.
    countsDeliveries: true,
    ordered: false,
    batchSize: 1,
    parallelReceives: false,
    lingerMs: 0,
  }
  readonly #adapter: BasicAdapter
  readonly #changes = new Changes()
  readonly #originals = new Map<Message, BasicMessage>()
  readonly #nextAttempts = new Map<string, number>()
  readonly #backingOff = new Map<Message, Cancel>()
  #context: Pick<AdapterContext, 'clock'> & Partial<AdapterContext> = { clock: systemClock }
  #fetching: AbortController | undefined
  #fetched: Fetched | undefined
  #stopped: boolean = false
  #bytes: number = 0

  constructor(adapter: BasicAdapter, defaultName: string) {
    this.#adapter = adapter
    this.name = adapter.name ?? defaultName
  }

  async start(context: AdapterContext): Promise<void> {
    this.#context = context
    this.#stopped = false
    await this.#adapter.start?.()
  }

  async receive({ signal }: ReceiveRequest): Promise<readonly Message[] | typeof END_OF_QUEUE> {
    const clock: Clock = this.#context.clock
    const deadline = clock.now() + LONGEST_RECEIVE_MS
    while (!signal.aborted && clock.now() < deadline) {
      const fetched = this.#fetched
      this.#fetched = undefined
      if (!fetched) {
        if (this.#originals.size < MOST_BORROWED && this.#bytes < MOST_BYTES_BORROWED) this.#fetch()
        await this.#changes.next(signal, { clock, ms: deadline - clock.now() })
      } else if ('error' in fetched) throw fetched.error
      // A message that is still out may yet come back.
      else if (fetched.value === END_OF_QUEUE && this.#originals.size === 0) return END_OF_QUEUE
      else if (fetched.value && fetched.value !== END_OF_QUEUE) return [await this.#lend(fetched.value)]
      else await this.#changes.next(signal, { clock, ms: EMPTY_PAUSE_MS })
    }
    if (signal.aborted) await this.#stopFetching()
    return []
  }

  async settle(settlements: readonly Settlement[]): Promise<readonly SettleFailure[]> {
    const failures: SettleFailure[] = []
    for (const settlement of settlements) {
      await this.#settleOne(settlement).catch((error: unknown) => {
        failures.push({ message: settlement.message, lost: false, error })
      })
    }
    return failures
  }

  async stop(): Promise<void> {
    this.#stopped = true
    await this.#stopFetching()
    await Promise.all([...this.#backingOff.keys()].map((message) => this.#endBackoff(message)))
    await this.#adapter.stop?.()
  }

  #fetch(): void {
    if (this.#fetching) return
    const fetching = new AbortController()
    this.#fetching = fetching
    const keep = (fetched: Fetched): void => {
      // A fetch may ignore its signal and answer long after we stopped.
      if (fetching.signal.aborted) return void this.#giveBack(fetched)
      this.#fetching = undefined
      this.#fetched = fetched
      this.#changes.notify()
    }
    ;(async () => this.#adapter.fetch(fetching.signal))().then(
      (value) => keep({ value }),
      (error: unknown) => keep({ error }),
    )
  }

  async #stopFetching(): Promise<void> {
    const fetched = this.#fetched
    this.#fetching?.abort()
    this.#fetching = this.#fetched = undefined
    if (fetched) await this.#giveBack(fetched)
  }

  async #giveBack(fetched: Fetched): Promise<void> {
    if ('error' in fetched || !fetched.value || fetched.value === END_OF_QUEUE) return
    await this.#releaseOrReport(fetched.value)
  }

  async #lend(original: BasicMessage): Promise<Message> {
    if (original.id == null) {
      await this.#releaseOrReport(original)
      throw new SettleqError(
        'ADAPTER_FAILED',
        'fetch must give a message with an id, by which its attempts are counted.',
      )
    }
    const id = String(original.id)
    this.#bytes += bodySize(original.body)
    const attempt = this.#nextAttempts.get(id) ?? original.attempt ?? 1
    const message = { id, body: original.body, attempt, attributes: original.attributes }
    this.#originals.set(message, original)
    return message
  }

  async #settleOne(settlement: Settlement): Promise<void> {
    const { message } = settlement
    const original = this.#originals.get(message)
    // An earlier try, which we had given up on, has done it.
    if (!original) return
    if (settlement.kind === 'retry' || settlement.kind === 'release') {
      this.#remember(message.id, message.attempt + (settlement.kind === 'retry' ? 1 : 0))
      if (settlement.delayMs > 0) {
        const cancel = this.#context.clock.after(settlement.delayMs, () => void this.#endBackoff(message))
        this.#backingOff.set(message, cancel)
        return
      }
      await this.#adapter.release(original)
    } else {
      await this.#adapter.delete(original)
      this.#nextAttempts.delete(message.id)
    }
    this.#forget(message)
  }

  async #endBackoff(message: Message): Promise<void> {
    this.#backingOff.get(message)?.()
    this.#backingOff.delete(message)
    const released = await this.#releaseOrReport(this.#originals.get(message) as BasicMessage)
    if (released || this.#stopped) return this.#forget(message)
    this.#backingOff.set(
      message,
      this.#context.clock.after(10 * EMPTY_PAUSE_MS, () => void this.#endBackoff(message)),
    )
  }

  async #releaseOrReport(original: BasicMessage): Promise<boolean> {
    try {
      await this.#adapter.release(original)
      return true
    } catch (error) {
      this.#context.observer?.({ type: 'fault', operation: 'release', queue: this.name, error })
      return false
    }
  }

  // Another process may finish the message, and then nothing would ever remove its count.
  #remember(id: string, attempt: number): void {
    this.#nextAttempts.set(id, attempt)
    const [oldest] = this.#nextAttempts.keys()
    if (this.#nextAttempts.size > MOST_REMEMBERED_ATTEMPTS) this.#nextAttempts.delete(oldest as string)
  }

  #forget(message: Message): void {
    if (this.#originals.delete(message)) this.#bytes -= bodySize(message.body)
    this.#changes.notify()
  }
}
