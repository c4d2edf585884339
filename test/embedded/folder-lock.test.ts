import { mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs'
import { hostname } from 'node:os'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { lockFolder } from '../../src/native/embedded/folder-lock.ts'
import { spawnNode } from '../support/child.ts'
import { temporaryFolder } from './folders.ts'

async function rival() {
  const child = spawnNode(new URL('lock-holder.ts', import.meta.url))
  onTestFinished(() => child.kill())
  await child.printed(/ready/)
  const tryFor = async (folder) => {
    child.process.stdin.write(`${folder}\n`)
    return (await child.printed(new RegExp(`${folder} (\\w+)\\.`)))[1]
  }
  return { child, tryFor }
}

test('a second opener in the same process is refused, also through a link, until the first lets go', async () => {
  const folder = temporaryFolder()
  const link = join(temporaryFolder(), 'link')
  symlinkSync(folder, link)
  const unlock = await lockFolder(folder)
  for (const path of [folder, link]) await expect(lockFolder(path)).rejects.toMatchObject({ code: 'E4004' })
  await unlock()
  await (await lockFolder(link))()
  expect(readdirSync(folder, { recursive: true })).toEqual(['lock'])
})

test('the refusal names the folder and the holder, even one that is frozen', async () => {
  const folder = temporaryFolder()
  const { child, tryFor } = await rival()
  expect(await tryFor(folder)).toBe('won')
  child.process.kill('SIGSTOP')
  await expect(lockFolder(folder)).rejects.toThrow(
    `${folder} is already open in process ${child.process.pid} on ${hostname()}.`,
  )
})

test("a killed holder's lock is free, even when a live process has its pid", async () => {
  const folder = temporaryFolder()
  const { child, tryFor } = await rival()
  await tryFor(folder)
  await child.kill()
  const note = readdirSync(join(folder, 'lock')).find((name) => name.endsWith('.txt'))
  writeFileSync(join(folder, 'lock', note), `process ${process.pid} on ${hostname()}`)
  const unlock = await lockFolder(folder)
  expect(readdirSync(join(folder, 'lock'))).not.toContain(note)
  await unlock()
})

test('of rivals that find a stale lock together, exactly one wins', async () => {
  const folders = Array.from({ length: 40 }, temporaryFolder)
  const [dead, ...rivals] = await Promise.all([1, 2, 3, 4].map(rival))
  for (const folder of folders) await dead.tryFor(folder)
  await dead.child.kill()
  for (const folder of folders) {
    const here = () =>
      lockFolder(folder).then(
        (unlock) => onTestFinished(unlock) ?? 'won',
        (error) => error.code,
      )
    const outcomes = await Promise.all([...rivals.map(({ tryFor }) => tryFor(folder)), here(), here(), here()])
    expect(outcomes.sort()).toEqual([...Array(5).fill('E4004'), 'won'])
  }
})

test('a path too long for a socket is locked all the same', async () => {
  const folder = join(temporaryFolder(), 'ordnér mit Leerzeichen '.repeat(8))
  mkdirSync(folder)
  const { child, tryFor } = await rival()
  expect(await tryFor(folder)).toBe('won')
  await expect(lockFolder(folder)).rejects.toMatchObject({ code: 'E4004' })
  await child.kill()
  await (await lockFolder(folder))()
})

test("a file browser's litter is no obstacle, and anyone else's file is named and kept", async () => {
  const folder = temporaryFolder()
  const lock = join(folder, 'lock')
  mkdirSync(lock)
  for (const name of ['.DS_Store', 'Thumbs.db']) writeFileSync(join(lock, name), '')
  await (await lockFolder(folder))()
  writeFileSync(join(lock, 'notes.txt'), 'mine')
  await expect(lockFolder(folder)).rejects.toThrow('notes.txt is in the way')
  expect(readdirSync(lock)).toEqual(['notes.txt'])
})
