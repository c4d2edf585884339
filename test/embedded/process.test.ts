import { execFile, execFileSync } from 'node:child_process'
import { existsSync, readdirSync, symlinkSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import { build } from 'esbuild'
import { expect, onTestFinished, test } from 'vitest'
import { spawnNode } from '../support/child.ts'
import { temporaryFolder, usedFolder } from './folders.ts'

const SCRIPT = fileURLToPath(new URL('script.ts', import.meta.url))

function start(...args) {
  const child = spawnNode(SCRIPT, { args })
  onTestFinished(() => child.kill())
  return child
}

async function run(...args) {
  const child = start(...args)
  const { code } = await child.exited
  expect(child.stderr).toBe('')
  return { code, ...JSON.parse(child.stdout) }
}

test('a second process is refused; after SIGKILL, a restart finds every message that was sent or held', async () => {
  const folder = await usedFolder()
  const holder = start(folder, 'hold')
  await holder.printed(/holding e3\n/)

  const second = start(folder, 'send')
  expect((await second.exited).code).toBe(1)
  expect(second.stderr).toContain(`${folder} is already open in process ${holder.process.pid}`)

  await holder.kill()
  const sent = [...holder.stdout.matchAll(/sent (e\d+)\./g)].map(([, id]) => id)
  const seen = new Set((await run(folder, 'drain')).seen)
  expect(sent.length).toBeGreaterThan(3)
  expect(sent.filter((id) => !seen.has(id))).toEqual([])
  expect(seen.has('only')).toBe(false)
})

test('a kill during the very first start leaves a folder that opens', async () => {
  const folder = temporaryFolder()
  const first = start(folder, 'send')
  const isHalfWritten = () => existsSync(join(folder, 'data-unfinished/PG_VERSION'))
  await expect.poll(isHalfWritten, { interval: 1 }).toBe(true)
  await first.kill()
  expect(existsSync(join(folder, 'data'))).toBe(false)

  expect(await run(folder, 'send')).toMatchObject({ code: 0, exitCode: 'undefined', listeners: [] })
  expect(await run(folder, 'drain')).toMatchObject({ code: 0, exitCode: 'undefined', seen: ['only'] })
  expect(readdirSync(folder).sort()).toEqual(['data', 'lock'])
})

test('a process keeps its own exit code, whether it closes the database or not', async () => {
  const folder = await usedFolder()
  expect(await run(folder, 'send', '7')).toMatchObject({ code: 7, exitCode: '7', handles: [] })
  expect(await run(folder, 'drain', '7')).toMatchObject({ code: 7, exitCode: '7', handles: [], seen: ['only'] })
})

test('it works on the oldest supported Node that is on PATH', async () => {
  const majorOf = (node) => Number(/\d+/.exec(execFileSync(node, ['--version'], { encoding: 'utf8' })))
  const [oldest] = [process.execPath, ...process.env.PATH.split(delimiter).map((folder) => join(folder, 'node'))]
    .filter((node) => existsSync(node) && majorOf(node) >= 20)
    .sort((a, b) => majorOf(a) - majorOf(b))
  const cwd = temporaryFolder()
  symlinkSync(fileURLToPath(new URL('../../node_modules', import.meta.url)), join(cwd, 'node_modules'))
  const outfile = join(cwd, 'script.mjs')
  const external = ['@electric-sql/pglite', '@aws-sdk/*', 'yaml']
  await build({ entryPoints: [SCRIPT], outfile, external, bundle: true, platform: 'node', format: 'esm' })

  await promisify(execFile)(oldest, [outfile, 'queue', 'send'], { cwd })
  const { stdout } = await promisify(execFile)(oldest, [outfile, 'queue', 'drain'], { cwd })
  expect(JSON.parse(stdout)).toMatchObject({ seen: ['only'], exitCode: 'undefined' })
})
