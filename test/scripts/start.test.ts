import { exec } from 'node:child_process'
import { mkdtempSync, readdirSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import { expect, onTestFinished, test } from 'vitest'
import { spawnNode } from '../support/child.ts'
import { freePort } from '../support/ports.ts'

const ROOT = fileURLToPath(new URL('../..', import.meta.url))
const UNSET = { DATABASE_URL: undefined, ADMIN_TOKEN: undefined, TEST_ROUTES: undefined, HOST: undefined }

function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'settleq-start-'))
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }))
  return folder
}

function start(script, { env, ...options }) {
  const child = spawnNode(join(ROOT, 'scripts', script), { ...options, env: { ...UNSET, PORT: '0', ...env } })
  onTestFinished(() => child.kill('SIGTERM'))
  return child
}

async function pasteCurlLines(child) {
  await child.printed(/The dashboard is at http:\/\/127\.0\.0\.1:\d+/)
  const paste = async (line) => JSON.parse((await promisify(exec)(line)).stdout)
  const [good, withoutProject, notJson, feed, deadLetters] = child.stdout.match(/^curl .*/gm)
  const [event_id] = (await paste(good)).event_ids
  await paste(withoutProject)
  await paste(notJson)
  await expect.poll(() => paste(feed), { interval: 250 }).toMatchObject({ activity: [{ event_id }] })
  const reasons = async () => (await paste(deadLetters)).dead_letters.map(({ reason }) => reason).sort()
  await expect.poll(reasons, { interval: 250 }).toEqual(['permanent', 'undecodable'])
}

test('npm start runs on the embedded database, and prints curl lines that work', async () => {
  const cwd = temporaryFolder()
  const child = start('start.js', { cwd })
  await pasteCurlLines(child)
  expect(readdirSync(cwd)).toEqual(['.settleq'])

  const second = start('start.js', { cwd })
  expect((await second.exited).code).toBe(1)
  expect(second.stderr).toMatch(/^E4004: .*\n$/)
  expect((await child.kill('SIGINT')).code).toBe(0)
})

test('the environment overrides its defaults, also with a token that a shell would mangle', async () => {
  const cwd = temporaryFolder()
  const PORT = String(await freePort())
  const child = start('start.js', { cwd, env: { PORT, DATABASE_URL: 'memory:', ADMIN_TOKEN: `it's "$5"!` } })
  await pasteCurlLines(child)
  expect(child.stdout).toContain(`running on http://127.0.0.1:${PORT}`)
  expect(readdirSync(cwd)).toEqual([])
})

test('npm run dev:worker runs the Worker with a database, and prints the same lines', async () => {
  const env = { PORT: String(await freePort()), WRANGLER_HIDE_BANNER: 'true' }
  const args = ['--inspector-port', '0', '--persist-to', temporaryFolder()]
  const child = start('dev-worker.js', { cwd: ROOT, args, env })
  await pasteCurlLines(child)
  expect((await child.kill('SIGTERM')).code).toBe(0)
})
