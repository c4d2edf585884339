import type { PGlite } from '@electric-sql/pglite'
import { SettleqError } from '../../ports/index.ts'
import { startPglite } from './pglite.ts'
import { Upkeep } from './upkeep.ts'

const READY_OUTSIDE_TRANSACTION = Buffer.from('Z\0\0\0\x05I', 'latin1')

/** One run of Postgres on a data folder, spoken to in its wire protocol. Calls must not overlap. */
export class Backend {
  readonly #pglite: PGlite
  readonly #upkeep: Upkeep
  readonly #fatal: readonly string[]

  private constructor(pglite: PGlite, fatal: readonly string[]) {
    this.#pglite = pglite
    this.#upkeep = new Upkeep(pglite)
    this.#fatal = fatal
  }

  static async start(dataDir: string): Promise<Backend> {
    const fatal: string[] = []
    try {
      const backend = new Backend(await startPglite(dataDir, (words) => fatal.push(words)), fatal)
      await backend.#upkeep.plan()
      return backend
    } catch (cause) {
      if (fatal.length === 0) throw cause
      throw new SettleqError('DATABASE_UNAVAILABLE', `Postgres cannot start on ${dataDir}: ${fatal[0]}`, { cause })
    }
  }

  /** Runs whole protocol messages. After a rejection the backend is of no more use. */
  async exchange(request: Buffer, respond: (reply: Buffer) => void): Promise<void> {
    const parts: Buffer[] = []
    const onRawData = (bytes: Uint8Array): number => parts.push(Buffer.from(bytes))
    // One at a time, because PGlite would carry on with the rest after Postgres has died.
    for (const message of messagesOf(request)) {
      await this.#pglite.execProtocolRawStream(message, { syncToFs: false, onRawData })
      this.#assertAlive()
    }
    const reply = Buffer.concat(parts)
    respond(reply)
    if (this.#upkeep.count(request.length) && endsIdle(request, reply)) await this.#upkeep.runIfDue()
    this.#assertAlive()
  }

  async stop(): Promise<void> {
    try {
      this.#assertAlive()
      await this.#pglite.exec('rollback')
      await this.#upkeep.runIfDue()
      await this.#pglite.close()
    } catch {
      // Its memory cannot be trusted, so write none of it. The next start recovers from the log.
      this.#pglite.Module?.FS.quit()
    }
  }

  #assertAlive(): void {
    if (this.#fatal.length === 0) return
    throw new SettleqError('DATABASE_UNAVAILABLE', `The embedded database stopped, and will restart: ${this.#fatal[0]}`)
  }
}

/** Only the packet that opens a connection starts with its length, and so with a zero, rather than with a letter. */
function* messagesOf(request: Buffer): Generator<Buffer> {
  for (let start = 0; start < request.length; ) {
    const end = request[start] === 0 ? request.length : start + 1 + request.readInt32BE(start + 1)
    yield request.subarray(start, end)
    start = end
  }
}

// A Parse or Bind answers nothing until it is flushed, so the reply alone does not show that none is pending.
function endsIdle(request: Buffer, reply: Buffer): boolean {
  const last = [...messagesOf(request)].at(-1)?.toString('latin1', 0, 1)
  return (last === 'S' || last === 'Q') && reply.subarray(-6).equals(READY_OUTSIDE_TRANSACTION)
}
