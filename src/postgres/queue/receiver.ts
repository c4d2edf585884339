import { sleep, systemClock } from '../../core/clock.ts'
import { outagePause } from '../../core/policy.ts'
import { Changes } from '../../engine/changes.ts'
import type { Message, Observer, ReceiveRequest } from '../../ports/index.ts'
import type { QueueHost } from './host.ts'
import { type ClaimedRow, LeasedMessage } from './leased.ts'
import { type ClaimReport, type Due, Schedule } from './schedule.ts'

const LONGEST_WAIT_MS = 20_000
const LARGEST_INTEGER = 2 ** 31 - 1

const CLAIM = `
  select * from settleq.claim($1::text, $2::integer, $3::integer, $4::float8, $5::float8)`

/** Claims messages, and between claims waits for a notification, a message that falls due, or the next poll. */
export class Receiver {
  readonly #queue: string
  readonly #host: QueueHost
  readonly #schedule = new Schedule()
  readonly #changes = new Changes()
  // The schedule follows one claim at a time, however many consumers share the queue.
  #claiming: boolean = false

  constructor(queue: string, host: QueueHost) {
    this.#queue = queue
    this.#host = host
  }

  /** Something falls due. Without a time, it was sent just now. */
  wake(due?: Due): void {
    const before = this.#schedule.claimAt
    this.#schedule.expect(due, systemClock.now())
    if (this.#schedule.claimAt < before) this.#changes.notify()
  }

  sweep(): void {
    this.#schedule.sweep()
    this.#changes.notify()
  }

  /** Resolves after the first try, with the way to stop. Polling finds everything meanwhile, only later. */
  async listen(observer: Observer): Promise<() => Promise<void>> {
    const stopping = new AbortController()
    let unlisten: (() => Promise<void>) | undefined
    const onNotify = (payload: string): void => {
      const [queue, due]: [string, Due] = JSON.parse(payload)
      if (queue === this.#queue) this.wake(due)
    }
    // Once it has listened, the driver reconnects by itself.
    const attempt = async (failures: number): Promise<void> => {
      try {
        unlisten = await this.#host.listen(onNotify, () => this.sweep())
        if (stopping.signal.aborted) await unlisten()
      } catch (error) {
        if (stopping.signal.aborted) return
        observer({ type: 'fault', operation: 'listen', queue: this.#queue, error })
        void sleep(systemClock, outagePause(failures + 1), stopping.signal).then(() =>
          stopping.signal.aborted ? undefined : attempt(failures + 1),
        )
      }
    }
    await attempt(0)
    return async () => {
      stopping.abort()
      // Not awaited: a server that has gone silent must not hold up a stop.
      void unlisten?.()
    }
  }

  async receive(request: ReceiveRequest, leaseMs: number | null): Promise<readonly Message[]> {
    const deadline = systemClock.now() + LONGEST_WAIT_MS
    for (let now = systemClock.now(); now < deadline && !request.signal.aborted; now = systemClock.now()) {
      const waitMs = Math.min(this.#claiming ? deadline : this.#schedule.claimAt, deadline) - now
      if (waitMs > 0) await this.#changes.next(request.signal, { clock: systemClock, ms: waitMs })
      else {
        const messages = await this.#claim(request, leaseMs, now)
        if (messages.length > 0) return messages
      }
    }
    return []
  }

  async #claim({ max, maxBytes }: ReceiveRequest, leaseMs: number | null, now: number): Promise<Message[]> {
    const since = this.#schedule.begin(now)
    const limits = [max, maxBytes].map((limit) => Math.floor(Math.min(limit, LARGEST_INTEGER)))
    this.#claiming = true
    try {
      const rows = await this.#host.engine.query<ClaimedRow>(CLAIM, [this.#queue, ...limits, leaseMs, since])
      const { report } = rows.pop() as unknown as { report: ClaimReport }
      this.#schedule.end(report, since === null, systemClock.now())
      return LeasedMessage.unpack(rows, report.lease as string, now, now + (leaseMs ?? Number.POSITIVE_INFINITY))
    } catch (error) {
      this.#schedule.sweep()
      throw error
    } finally {
      this.#claiming = false
      this.#changes.notify()
    }
  }
}
