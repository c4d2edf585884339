import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { mkdir, readdir, readFile, rename, rm, rmdir, symlink, writeFile } from 'node:fs/promises'
import { connect, createServer } from 'node:net'
import { hostname, tmpdir } from 'node:os'
import { dirname, join, parse } from 'node:path'
import { SettleqError } from '../../ports/index.ts'

// Node has no flock, and a pid proves nothing in a container. So the holder listens on a socket file, which the kernel
// closes however the process ends. `lock/` holds that socket, `<id>`, and a note of who it is, `<id>.txt`.
// It is taken by a rename, which fails unless `lock/` is empty or absent, and a dead holder is removed by its own id.
// So no step can undo the work of a rival.

const LONGEST_SOCKET_PATH = 103
const NOBODY_LISTENS = ['ECONNREFUSED', 'ENOENT', 'ENOTSOCK']
const OCCUPIED = process.platform === 'win32' ? ['EPERM'] : ['ENOTEMPTY', 'EEXIST']
// Each further round means that a rival took the lock and lost it again in between.
const MOST_ROUNDS = 20
// What a holder leaves behind, or a file browser. Nothing else is ours to delete.
const REMOVABLE = /^(?:[\da-f]{12}(?:\.txt)?|\.DS_Store|Thumbs\.db|desktop\.ini)$/

export type Unlock = () => Promise<void>

/** Rejects with `FOLDER_LOCKED` while anyone on this machine holds the folder, this process included. */
export async function lockFolder(folder: string): Promise<Unlock> {
  const id = newId()
  const lock = join(folder, 'lock')
  const draft = join(folder, `lock-${id}`)
  const server = createServer((visitor) => visitor.destroy()).unref()
  await mkdir(draft)
  try {
    await writeFile(join(draft, `${id}.txt`), `process ${process.pid} on ${hostname()}`)
    await atAddress(draft, id, (path) => once(server.listen({ path, exclusive: true }), 'listening'))
    await take(draft, lock)
  } catch (error) {
    server.close()
    await rm(draft, { recursive: true, force: true })
    throw error
  }
  return async () => {
    server.close()
    for (const entry of [id, `${id}.txt`]) await rm(join(lock, entry), { force: true })
  }
}

async function take(draft: string, lock: string): Promise<void> {
  for (let round = 1; ; round++) {
    try {
      return await rename(draft, lock)
    } catch (error) {
      if (!hasCode(error, OCCUPIED) || round === MOST_ROUNDS) throw error
    }
    const entries = (await readdir(lock).catch(ignoring('ENOENT'))) ?? []
    const foreign = entries.find((entry) => !REMOVABLE.test(entry))
    if (foreign) {
      throw new SettleqError(
        'DATABASE_UNAVAILABLE',
        `${join(lock, foreign)} is in the way. Give settleq a folder of its own.`,
      )
    }
    for (const entry of entries) {
      const id = parse(entry).name
      const holder = await readFile(join(lock, `${id}.txt`), 'utf8').catch(ignoring('ENOENT'))
      if (await atAddress(lock, id, isListening)) throw folderLocked(dirname(lock), holder)
      await rm(join(lock, entry), { force: true })
    }
    // Windows cannot rename onto a folder, even an empty one.
    await rmdir(lock).catch(ignoring('ENOENT', 'ENOTEMPTY', 'EEXIST'))
  }
}

async function isListening(path: string): Promise<boolean> {
  const socket = connect(path)
  try {
    await once(socket, 'connect')
    return true
  } catch (error) {
    return !hasCode(error, NOBODY_LISTENS)
  } finally {
    socket.destroy()
  }
}

async function atAddress<Result>(folder: string, id: string, use: (path: string) => Promise<Result>): Promise<Result> {
  if (process.platform === 'win32') return use(`\\\\.\\pipe\\settleq-${id}`)
  if (Buffer.byteLength(join(folder, id)) <= LONGEST_SOCKET_PATH) return use(join(folder, id))
  const shortcut = join(tmpdir(), `settleq-${newId()}`)
  await symlink(folder, shortcut)
  return use(join(shortcut, id)).finally(() => rm(shortcut))
}

function folderLocked(folder: string, holder: string = 'another process'): SettleqError {
  return new SettleqError(
    'FOLDER_LOCKED',
    `The embedded database in ${folder} is already open in ${holder}. Stop that process or go through its HTTP API; ` +
      'within one process, share one database object. Several processes need a PostgreSQL server.',
  )
}

function newId(): string {
  return randomBytes(6).toString('hex')
}

function hasCode(error: unknown, codes: readonly string[]): boolean {
  return codes.includes((error as NodeJS.ErrnoException).code ?? '')
}

function ignoring(...codes: string[]): (error: unknown) => undefined {
  return (error) => {
    if (!hasCode(error, codes)) throw error
  }
}
