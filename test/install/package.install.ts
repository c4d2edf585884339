import { execFileSync, spawnSync } from 'node:child_process'
import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { build } from 'esbuild'
import { expect, inject, test } from 'vitest'
import { createDatabase } from '../support/database.ts'
import { freePort } from '../support/ports.ts'
import { deadErrors, install, user } from './user.ts'

const CONSUMER = `import { ConsumerError, defineConsumer } from 'settleq'
export const orders = defineConsumer({
  name: 'orders',
  topic: 'order.placed',
  handle() { throw ConsumerError.permanent('out of stock') },
})
`

test.for([
  ['publint', 'run', '--strict'],
  ['attw', '--profile', 'esm-only'],
])('%s finds nothing', ([program, ...args]) => {
  const { status, stdout, stderr } = spawnSync(program, [...args, inject('tarball')], { encoding: 'utf8' })
  expect(status, stdout + stderr).toBe(0)
})

test('the tarball holds the licence and every migration, and no source or test', () => {
  const files = execFileSync('tar', ['-tzf', inject('tarball')], { encoding: 'utf8' })
    .trim()
    .split('\n')
  const migrations = readdirSync('migrations', { recursive: true }).filter((name) => name.endsWith('.sql'))
  const wanted = ['LICENSE', ...migrations.map((name) => `migrations/${name}`)]
  expect(files).toEqual(expect.arrayContaining(wanted.map((name) => `package/${name}`)))
  expect(files.filter((name) => /^package\/(src|test)\/|dashboard\/client/.test(name))).toEqual([])
})

test('no lock file names a registry', () => {
  const locks = execFileSync('git', ['ls-files', '*package-lock.json'], { encoding: 'utf8' }).trim().split('\n')
  expect(locks).toContain('package-lock.json')
  for (const lock of locks)
    expect(readFileSync(lock, 'utf8').match(/"resolved": "https?:.*/)?.[0], lock).toBeUndefined()
})

const INSTALLS = [20, 22, 24].flatMap((major) => ['tarball', 'git'].map((source) => [source, major]))

test.for(INSTALLS)('from %s on Node %i, a consumer runs and its dead letter is listed', async ([source, major]) => {
  const someone = await install(major, source === 'git' ? `git+file://${inject('repository')}` : undefined)
  expect(await someone.run('node --version')).toMatch(`v${major}.`)
  expect(existsSync(join(someone.folder, 'node_modules/@aws-sdk'))).toBe(false)
  const entries = ['', '/ports', '/worker', '/native', '/postgres', '/d1', '/testing']
  someone.write('imports.js', entries.map((entry) => `import 'settleq${entry}'`).join('\n'))
  await someone.run('node imports.js')

  const module = major === 20 ? 'consumers.js' : 'consumers.ts'
  const port = await freePort()
  const url = `http://127.0.0.1:${port}`
  const env = { TEST_ROUTES: 'on', ADMIN_TOKEN: 'token' }
  someone.write(module, CONSUMER)
  const server = await someone.serve(`node_modules/.bin/settleq run ${module} --port ${port}`, url, env)
  await someone.run(`echo '{"topic":"order.placed"}' | npx settleq send - --url ${url}`, env)
  await expect.poll(() => deadErrors(someone, `--url ${url}`, env)).toEqual(['out of stock'])

  expect(await server.stop()).toBe(0)
  expect(await deadErrors(someone)).toEqual(['out of stock'])
})

test('a bundle for Node, with no node_modules beside it, migrates its database', async () => {
  const author = await install(24)
  author.write('consumers.js', CONSUMER)
  author.write(
    'main.js',
    `import { createService } from 'settleq/native'
    import { orders } from './consumers.js'
    const service = createService({ consumers: [orders], database: process.env.DATABASE_URL, onDeadLetter: () => void service.stop() })
    await service.send({ topic: 'order.placed' })
    await service.run()`,
  )
  const server = user(24)
  const outfile = join(server.folder, 'bundle.mjs')
  await build({ entryPoints: [join(author.folder, 'main.js')], outfile, bundle: true, platform: 'node', format: 'esm' })

  const env = { DATABASE_URL: await createDatabase() }
  await server.run('node bundle.mjs', env)
  expect(await deadErrors(author, '', env)).toEqual(['out of stock'])
})
