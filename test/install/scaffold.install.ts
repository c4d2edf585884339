import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { beforeAll, expect, inject, test } from 'vitest'
import { createDatabase } from '../support/database.ts'
import { freePort } from '../support/ports.ts'
import { deadErrors, install, user } from './user.ts'

let installed
beforeAll(async () => {
  installed = await install(24)
})

/** Writes a project, installs it, and runs its own checks. */
async function scaffold(major, flags) {
  const someone = user(major)
  const printed = await installed.run(`npx settleq init '${someone.folder}' ${flags}`)
  await someone.run(`npm install '${inject('tarball')}'`)
  await someone.run('npm run typecheck')
  expect(await someone.run('npm test', { NO_COLOR: '1' })).toMatch(/Tests +1 passed/)
  return { someone, printed }
}

/** Pastes the lines that init printed for the second terminal. */
async function tryIt({ someone, printed }, command, env) {
  const port = await freePort()
  const url = `http://127.0.0.1:${port}`
  const server = await someone.serve(command.replace('$PORT', port), url, { PORT: port, ...env })
  const [, lines] = printed.match(/second terminal.*\n((?: {2}.*\n)+)/)
  await someone.run(`set -e\n${lines.replaceAll('http://127.0.0.1:8787', url)}`)

  const [, token] = lines.match(/ADMIN_TOKEN=(\w+)/)
  await expect.poll(() => deadErrors(someone, `--url ${url} --token ${token}`)).toEqual(['not an email address'])
  await expect.poll(() => server.output).toContain('Welcome, someone@example.com')
}

test.for([20, 22, 24])('the Node project works on Node %i', async (major) => {
  await tryIt(await scaffold(major, '--target node'), 'npm run dev')
})

test.for([
  ['D1', 22, ''],
  ['Postgres', 24, '--postgres'],
])('the Worker project works on %s, under Node %i', async ([, major, flag]) => {
  const project = await scaffold(major, `--target worker ${flag}`)
  const { someone } = project

  await someone.run('npm run deploy -- --dry-run --outdir bundle --metafile')
  const modules = Object.keys(JSON.parse(readFileSync(join(someone.folder, 'bundle/bundle-meta.json'), 'utf8')).inputs)
  expect(modules).toContain('node_modules/settleq/dist/worker/index.js')
  expect(modules.filter((name) => /pglite|aws-sdk/.test(name))).toEqual([])
  expect(existsSync(join(someone.folder, 'node_modules/@aws-sdk'))).toBe(false)

  const database = await createDatabase()
  if (flag) await someone.run(`npx settleq migrate --database ${database}`)
  const env = { CLOUDFLARE_HYPERDRIVE_LOCAL_CONNECTION_STRING_HYPERDRIVE: database }
  await tryIt(project, `npm run dev -- --ip 127.0.0.1 --port $PORT --inspector-port ${await freePort()}`, env)
})
