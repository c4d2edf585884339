import { readdirSync } from 'node:fs'
import postgres from 'postgres'
import { expect, test } from 'vitest'
import { describePlace } from '../../src/cli/place.ts'
import { createDatabase } from '../support/database.ts'
import { freePort } from '../support/ports.ts'
import { cli, cliJson, folderWith, jsonLines, startCli } from './support.ts'

const CONSUMERS = `
import { once } from 'node:events'
import { ConsumerError, defineConsumer } from 'settleq'

// A pool that the module never closes.
setInterval(() => {}, 1_000)

export const deps = async () => ({ greeting: 'hello' })
export const options = { retry: { maxAttempts: 1 } }
export const slow = defineConsumer({
  name: 'slow',
  topic: 'slow',
  async handle(_, ctx) {
    const signalled = once(process, 'SIGTERM')
    console.log('started')
    await signalled
    console.log('finished', ctx.deps.greeting)
  },
})
export default [slow, { name: 'failing', topic: 'fail', handle: () => ConsumerError.transient('down') }]
`

test('run consumes, lets its handlers finish on SIGTERM, and exits with 0', async () => {
  const options = { cwd: folderWith({ 'consumers.mjs': CONSUMERS }), env: { DATABASE_URL: await createDatabase() } }
  const run = startCli(['run', 'consumers.mjs', '--queue', 'jobs'], options)
  await run.printed(/Running slow, failing\n/)
  await cli(['send', '-', '--queue', 'jobs'], { ...options, input: jsonLines([{ topic: 'fail' }, { topic: 'slow' }]) })
  await run.printed(/started/)

  expect(await run.kill('SIGTERM')).toEqual({ code: 0, signal: null })
  expect(run.stdout).toContain('finished hello')
  expect(await cliJson(['stats'], options)).toMatchObject({ ready: 0, delayed: 0, inFlight: 0, dead: 1 })
})

test("a running service's embedded folder is refused, and is read once the service has stopped", async () => {
  const cwd = folderWith({ 'consumers.mjs': CONSUMERS })
  const run = startCli(['run', 'consumers.mjs', '--port', '0'], { cwd, env: { TEST_ROUTES: 'on', ADMIN_TOKEN: 't' } })
  const [, url] = await run.printed(/serving (\S+)\n/)
  await cli(['send', '-', '--url', url, '--token', 't'], { input: '{"topic":"fail"}' })
  await run.printed(/dead letter/)

  const { findings } = await cliJson(['doctor', '--url', url, '--token', 't'])
  expect(findings).toMatchObject([{ level: 'ok' }, { level: 'error', check: 'test-routes' }])
  expect(await cli(['dead', 'list'], { cwd })).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/E4004.*--url/s),
  })
  expect(await run.kill('SIGINT')).toEqual({ code: 0, signal: null })
  expect((await cliJson(['dead', 'list'], { cwd })).dead_letters).toMatchObject([{ error: 'down' }])
})

test.for([
  ['export const answer = 42', 'it exports no consumer'],
  ['\nthrow new Error("no API key")', /no API key\n.*consumers.mjs:2/],
  ['import "not-installed"', "Cannot find package 'not-installed'"],
  ['export const a = { name: "a", topic: "a", handler() {} }', 'The handle of consumer "a"'],
])('a module that cannot run is explained: %s', async ([source, message]) => {
  const cwd = folderWith({ 'consumers.mjs': source })
  const { code, stderr } = await cli(['run', 'consumers.mjs'], { cwd })
  expect(code).toBeGreaterThan(0)
  expect(stderr).toMatch(message)
  expect(readdirSync(cwd)).toEqual(['consumers.mjs'])
})

test('migrate applies what is missing once, and its printed SQL does the same', async () => {
  const [byCommand, byHand] = [await createDatabase(), await createDatabase()]
  const migrate = (url) => cliJson(['migrate', '--database', url])
  expect((await migrate(byCommand)).applied).toContain('0002_dead_letters.sql')
  expect(await migrate(byCommand)).toEqual({ code: 0, applied: [] })

  const sql = postgres(byHand, { onnotice() {} })
  await sql.unsafe((await cli(['migrate', '--print'])).stdout).finally(() => sql.end())
  expect(await migrate(byHand)).toEqual({ code: 0, applied: [] })
})

test.for(['stats', 'dead list', 'send -'])('%s creates and migrates nothing', async (command) => {
  const cwd = folderWith()
  const url = await createDatabase()
  const failure = async (...flags) => (await cli([...command.split(' '), ...flags], { cwd })).stderr

  expect(await failure()).toContain('No database is named')
  expect(await failure('--database', 'embedded:typo')).toContain('There is no embedded database')
  expect(await failure('--database', url)).toContain('settleq migrate')
  expect(readdirSync(cwd)).toEqual([])
  const sql = postgres(url)
  expect(await sql`select from pg_namespace where nspname = 'settleq'`.finally(() => sql.end())).toHaveLength(0)
})

test('a place that does not answer is named, and its password is not', async () => {
  const address = `user:hunter2@127.0.0.1:${await freePort()}`
  for (const flags of [
    ['--database', `postgres://${address}/db`],
    ['--url', `http://${address}`, '--token', 't'],
  ]) {
    const { code, stderr } = await cli(['stats', ...flags])
    expect(code).toBe(1)
    expect(stderr).toContain('ECONNREFUSED')
    expect(stderr).not.toContain('hunter2')
  }
})

test('a password in the wrong place is not repeated', async () => {
  const url = `postgres://user:hunter2@127.0.0.1:${await freePort()}/db`
  for (const args of [
    ['migrate', url],
    ['stats', `--databse=${url}`],
    ['stats', '--url', url.replace('postgres://', '')],
  ]) {
    expect(await cli(args)).toMatchObject({ code: 2, stderr: expect.not.stringContaining('hunter2') })
  }
  expect(describePlace('postgres://127.0.0.1/db?password=hun@ter2')).toBe('postgres://127.0.0.1/db')
})

test("a flag does not replace the module's own queues", async () => {
  const source = CONSUMERS.replace('options = {', "options = { queues: [{ name: 'billing' }],")
  expect(
    await cli(['run', 'consumers.mjs', '--codec', 'json'], { cwd: folderWith({ 'consumers.mjs': source }) }),
  ).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('sets its own queues'),
  })
})

test('help exits with 0, and wrong usage with 2', async () => {
  expect(await cli(['dead', 'replay', '--help'])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('Examples:'),
  })
  expect(await cli(['stast'])).toMatchObject({ code: 2, stderr: expect.stringContaining('Did you mean stats?') })
})
