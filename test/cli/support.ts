import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { onTestFinished } from 'vitest'
import { spawnNode } from '../support/child.ts'

export const ROOT = fileURLToPath(new URL('../..', import.meta.url))
export const BIN = join(ROOT, 'src/cli/bin.ts')
// Stripping types is half of each run, and this keeps the result.
const NODE_COMPILE_CACHE = join(ROOT, 'node_modules/.cache/cli-tests')

/** A folder with these files, removed after the test. */
export function folderWith(files = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'settleq-cli-'))
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }))
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true })
    writeFileSync(join(folder, name), content)
  }
  return folder
}

/** The real CLI in a child process, blind to the variables of whoever runs the tests. */
export function startCli(args, { cwd = folderWith(), env } = {}) {
  const blind = { DATABASE_URL: undefined, SETTLEQ_URL: undefined, ADMIN_TOKEN: undefined }
  const run = spawnNode(BIN, { args, cwd, env: { ...blind, NODE_COMPILE_CACHE, ...env } })
  onTestFinished(() => run.kill())
  return run
}

export async function cli(args, { input = '', ...options } = {}) {
  const run = startCli(args, options)
  run.process.stdin.on('error', () => {}).end(input)
  const { code } = await run.exited
  return { code, stdout: run.stdout, stderr: run.stderr }
}

export async function cliJson(args, options) {
  const { code, stdout, stderr } = await cli([...args, '--json'], options)
  if (stdout === '') throw new Error(`Exited with ${code}: ${stderr}`)
  return { code, ...JSON.parse(stdout) }
}

export function jsonLines(values) {
  return values.map((value) => `${JSON.stringify(value)}\n`).join('')
}
