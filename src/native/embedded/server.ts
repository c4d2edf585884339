import { mkdir } from 'node:fs/promises'
import { Duplex } from 'node:stream'
import { describeError, summarise } from '../../core/describe-error.ts'
import { SettleqError } from '../../ports/index.ts'
import { Backend } from './backend.ts'
import { dataFolder, ensureDataFolder } from './data-folder.ts'
import { lockFolder, type Unlock } from './folder-lock.ts'

/**
 * Stands in for a Postgres server that takes one connection. Each connection gets a backend of its own, so that none
 * inherits a transaction or a prepared statement. The folder is locked from the first connection until `close`.
 */
export class EmbeddedServer {
  readonly #folder: string
  #unlock: Unlock | undefined
  #session: { readonly socket: Duplex; readonly backend: Backend } | undefined
  #turns: Promise<unknown> = Promise.resolve()

  constructor(folder: string) {
    this.#folder = folder
  }

  connect(): Promise<Duplex> {
    return this.#inTurn(async () => {
      if (this.#session?.socket.writable) {
        throw new SettleqError(
          'UNSUPPORTED',
          'The embedded database has one connection, so it cannot listen or cancel.',
        )
      }
      await this.#endSession()
      const backend = await this.#start()
      this.#session = { backend, socket: this.#socketTo(backend) }
      return this.#session.socket
    })
  }

  close(): Promise<void> {
    return this.#inTurn(async () => {
      await this.#endSession()
      await this.#release()
    })
  }

  async #start(): Promise<Backend> {
    const folder = this.#folder
    try {
      await mkdir(folder, { recursive: true, mode: 0o700 })
      this.#unlock ??= await lockFolder(folder)
      await ensureDataFolder(folder, async (draft) => (await Backend.start(draft)).stop())
      return await Backend.start(dataFolder(folder))
    } catch (cause) {
      await this.#release()
      if (cause instanceof SettleqError) throw cause
      const why = summarise(describeError(cause))
      throw new SettleqError('DATABASE_UNAVAILABLE', `Cannot open the embedded database in ${folder}: ${why}`, {
        cause,
      })
    }
  }

  async #endSession(): Promise<void> {
    this.#session?.socket.destroy()
    await this.#session?.backend.stop()
    this.#session = undefined
  }

  async #release(): Promise<void> {
    await this.#unlock?.()
    this.#unlock = undefined
  }

  #socketTo(backend: Backend): Duplex {
    // Replies wait for the next turn of the event loop, or a backlog would starve timers, signals and HTTP.
    const respond = (reply: Buffer): unknown => reply.length > 0 && setImmediate(() => socket.push(reply))
    const socket: Duplex = new Duplex({
      read: () => {},
      write: (request: Buffer, _encoding, done) => {
        this.#inTurn(async () => socket.destroyed || backend.exchange(request, respond)).then(() => done(), done)
      },
      final: () => socket.destroy(),
    })
    return socket
  }

  #inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    const result = this.#turns.then(work)
    this.#turns = result.catch(() => {})
    return result
  }
}
