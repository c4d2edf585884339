import { existsSync } from 'node:fs'
import { open, readdir, rename, rm } from 'node:fs/promises'
import { join } from 'node:path'
import { SettleqError } from '../../ports/index.ts'

export function dataFolder(folder: string): string {
  return join(folder, 'data')
}

/** Makes `data/` appear whole or not at all, wherever the process is killed. The caller holds the lock. */
export async function ensureDataFolder(folder: string, fill: (draft: string) => Promise<void>): Promise<void> {
  const data = dataFolder(folder)
  if (existsSync(join(data, 'PG_VERSION'))) return
  if (existsSync(data)) {
    throw new SettleqError('DATABASE_UNAVAILABLE', `${data} is not a database. Give settleq a folder of its own.`)
  }
  const draft = join(folder, 'data-unfinished')
  await rm(draft, { recursive: true, force: true })
  await fill(draft)
  await syncTree(draft)
  await rename(draft, data)
  await syncFolder(folder)
}

async function syncTree(folder: string): Promise<void> {
  for (const entry of await readdir(folder, { withFileTypes: true })) {
    const path = join(folder, entry.name)
    await (entry.isDirectory() ? syncTree(path) : sync(path, 'r+'))
  }
  await syncFolder(folder)
}

async function syncFolder(folder: string): Promise<void> {
  if (process.platform !== 'win32') await sync(folder, 'r')
}

async function sync(path: string, flags: string): Promise<void> {
  const file = await open(path, flags)
  await file.sync().finally(() => file.close())
}
