import { join } from 'node:path'
import { parse, stringify } from 'smol-toml'
import { expect, test } from 'vitest'
import { createDatabase } from '../support/database.ts'
import { cli, cliJson, folderWith, ROOT } from './support.ts'

const HEALTHY = `# Zoë's Worker
main = "worker.ts"
d1_databases = [{ binding = "DB" }]

[queues]
producers = [{ binding = "EVENTS", queue = "events" }, { binding = "EVENTS_DLQ", queue = "events-dlq" }]
consumers = [
  { queue = "events", dead_letter_queue = "events-dlq", max_retries = 6 },
  { queue = "events-dlq", max_retries = 100 },
]
`

async function problems(args, files, env) {
  const { code, findings } = await cliJson(['doctor', ...args], { cwd: folderWith(files), env })
  const found = findings.filter(({ level }) => level === 'error' || level === 'warning')
  expect(code).toBe(found.some(({ level }) => level === 'error') ? 1 : 0)
  return found.map(({ level, check, message, fix }) => `${level} ${check}: ${message} ${fix}`)
}

test("the project's own configs pass, but for the test routes of staging", async () => {
  expect(await problems([join(ROOT, 'wrangler.toml')])).toEqual([])
  expect(await problems([join(ROOT, 'wrangler.stage2.toml')])).toEqual([expect.stringMatching(/^error test-routes/)])
})

test.for([
  ['no DLQ', (c) => delete c.queues.consumers[0].dead_letter_queue, /^error dlq: .*dead_letter_queue = "events-dlq"/],
  ['an unconsumed DLQ', (c) => c.queues.consumers.pop(), /^error dlq-consumer: .*queue = "events-dlq"/],
  ['few retries', (c) => (c.queues.consumers[0].max_retries = 2), /^error max-retries: .*Set max_retries = 6/],
  ['no spare retry', (c) => delete c.queues.consumers[0].max_retries, /^warning max-retries: /],
  ['a drain that gives up', (c) => delete c.queues.consumers[1].max_retries, /^error dlq-retries: .*= 100/],
  ['no DLQ producer', (c) => c.queues.producers.pop(), /^error binding: Queue "events-dlq"/],
  ['no producer', (c) => c.queues.producers.shift(), /^warning binding: .*cannot be replayed/],
  ['no database', (c) => delete c.d1_databases, /^error binding: There is no database/],
  ['test routes', (c) => (c.vars = { TEST_ROUTES: 'on' }), /^error test-routes: /],
  ['a token in the file', (c) => (c.vars = { ADMIN_TOKEN: 'secret' }), /^error token: .*wrangler secret put/],
])('%s is found, with its fix', async ([, spoil, finding]) => {
  const config = parse(HEALTHY)
  spoil(config)
  expect(await problems([], { 'wrangler.toml': stringify(config) })).toEqual([expect.stringMatching(finding)])
})

test('a binding that the code uses under another name is found', async () => {
  const files = {
    'wrangler.toml': HEALTHY,
    'worker.ts': 'queues: [{ producer: env.EVENT, dlq: { producer: env.EVENTS_DLQ } }]',
  }
  expect(await problems([], files)).toEqual([expect.stringMatching(/^warning binding: worker.ts uses env.EVENT,/)])
})

test('a maxRetries that the config does not have is found', async () => {
  const declaring = (count) => problems([], { 'wrangler.toml': HEALTHY, 'worker.ts': `{ maxRetries: ${count} }` })
  expect(await declaring(6)).toEqual([])
  expect(await declaring(9)).toEqual([expect.stringMatching(/^warning max-retries: worker.ts declares maxRetries: 9/)])
})

test('a policy that the Worker would refuse for want of maxRetries is found', async () => {
  const files = { 'wrangler.toml': HEALTHY, 'worker.ts': "{ name: 'events', dlq: { name: 'events-dlq' } }" }
  expect(await problems(['--max-attempts', '4'], files)).toEqual([])
  expect(await problems(['--max-attempts', '5'], files)).toEqual([expect.stringMatching(/^error .*no maxRetries/)])
})

test('test routes that the code turns on are found', async () => {
  const files = { 'wrangler.toml': HEALTHY, 'worker.ts': "http: { routes: 'test' }" }
  expect(await problems([], files)).toEqual([expect.stringMatching(/^error test-routes: worker.ts/)])
})

test("DATABASE_URL is taken for a Worker's database only if it uses Hyperdrive", async () => {
  const env = { DATABASE_URL: await createDatabase() }
  expect(await problems([], { 'wrangler.toml': HEALTHY }, env)).toEqual([])
  expect(await problems([], { 'wrangler.toml': HEALTHY.replace('d1_databases', 'hyperdrive') }, env)).toEqual([
    expect.stringMatching(/^error migrations: /),
  ])
})

test('the policy comes from a flag, or from the consumers', async () => {
  const files = {
    'wrangler.toml': HEALTHY,
    'consumers.mjs': `export const a = { name: 'a', topic: 'a', handle() {}, retry: { maxAttempts: 9 } }`,
  }
  for (const args of [
    ['--max-attempts', '9'],
    ['--consumers', 'consumers.mjs'],
  ]) {
    expect(await problems(args, files)).toEqual([expect.stringMatching(/^error max-retries: .*makes 9 attempts/)])
  }
})

test('a BOM, CRLF, comments and last commas change nothing', async () => {
  const jsonc = `// Zoë\n${JSON.stringify(parse(HEALTHY), null, 2).replace(/\n}$/, ',\n}')}`
  const saved = (text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`
  expect(await problems([], { 'wrangler.toml': saved(HEALTHY) })).toEqual([])
  expect(await problems([], { 'wrangler.jsonc': saved(jsonc) })).toEqual([])
})

test('a named environment inherits no bindings', async () => {
  const { queues } = parse(HEALTHY)
  const files = { 'wrangler.json': JSON.stringify({ ...parse(HEALTHY), env: { production: { queues } } }) }
  expect(await problems(['--env', 'production'], files)).toEqual([expect.stringMatching(/no database binding/)])
  expect((await cli(['doctor'], { cwd: folderWith(files) })).stdout).toContain('were not checked: production')
})

test.for([
  ['wrangler.toml', 'name = "a"\nmain = \n', 'wrangler.toml, line 2: '],
  ['wrangler.jsonc', '{\n"name": "a"\n"main": "b"}', 'wrangler.jsonc, line 3: '],
  ['wrangler.toml', '[[queues.consumers]]\nqueue = "a"\nmax_retries = "5"', 'queues.consumers.0.max_retries: '],
])('a broken %s is named with its place', async ([name, text, message]) => {
  const result = await cli(['doctor'], { cwd: folderWith({ [name]: text }) })
  expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining(message) })
})

test('missing migrations are found, and not applied', async () => {
  const args = ['--database', await createDatabase()]
  for (const _ of [1, 2]) expect(await problems(args)).toEqual([expect.stringMatching(/^error migrations: /)])
  await cli(['migrate', ...args])
  expect(await problems(args)).toEqual([])
})

test.for([
  [[], 'nothing to check'],
  [['--env', 'production'], 'need a wrangler config'],
  [['--url', '127.0.0.1'], 'starts with https://'],
])('%j checks nothing, and does not pass', async ([args, message]) => {
  expect(await cli(['doctor', ...args])).toMatchObject({ code: 2, stderr: expect.stringContaining(message) })
})
