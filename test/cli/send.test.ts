import { once } from 'node:events'
import { readdirSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { ConsumerError } from 'settleq'
import { createService, MemoryQueue } from 'settleq/native'
import { postgresDatabase } from 'settleq/postgres'
import { describe, expect, onTestFinished, test } from 'vitest'
import { openInput } from '../../src/cli/send/input.ts'
import { describeStop } from '../../src/cli/send/outcome.ts'
import { createDatabase } from '../support/database.ts'
import { freePort } from '../support/ports.ts'
import { takeBodies } from './queues.ts'
import { cli, cliJson, folderWith, jsonLines, startCli } from './support.ts'

const events = (count) => Array.from({ length: count }, (_, n) => ({ event_id: `e${n + 1}`, topic: 't', payload: n }))
const idsOf = (bodies) => bodies.map((body) => JSON.parse(body).event_id)

async function inDatabase() {
  const url = await createDatabase()
  const database = postgresDatabase(url)
  onTestFinished(() => database.close())
  await database.migrate()
  return { flags: ['--database', url], bodies: (name = 'events') => takeBodies(database.queue(name)) }
}

async function behindUrl({ capacity, routes = 'test' } = {}) {
  const queue = new MemoryQueue('events', { capacity })
  const logger = { info() {}, warn() {}, error() {} }
  const service = createService({
    queues: [{ adapter: queue }],
    database: 'memory:',
    port: 0,
    http: { routes, token: 'secret' },
    logger,
  })
  await service.start()
  onTestFinished(() => service.stop())
  return { flags: ['--url', service.url, '--token', 'secret'], bodies: () => takeBodies(queue) }
}

describe.each([
  ['a database', inDatabase],
  ['a URL', behindUrl],
])('to %s', (_, open) => {
  test('every event arrives once and in order, and standard input leaves no copy behind', async () => {
    const { flags, bodies } = await open()
    const TMPDIR = folderWith()
    const result = await cli(['send', '-', ...flags], { input: jsonLines(events(2_500)), env: { TMPDIR } })

    expect(result).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/^Sent 2,500 events to "(events|http:.*)"\.\n$/),
    })
    expect(idsOf(await bodies())).toEqual(events(2_500).map(({ event_id }) => event_id))
    expect(readdirSync(TMPDIR)).toEqual([])
  })

  test('accents and big integers arrive as they were written', async () => {
    const { flags, bodies } = await open()
    const payload = '{"name":"Zoë","id":12345678901234567890}'
    const cwd = folderWith({ 'users.json': `\uFEFF[\r\n\r\n${payload}\r\n]\r\n` })

    await cli(['send', 'users.json', '--topic', 'user.created', ...flags], { cwd })
    expect(await bodies()).toEqual([expect.stringContaining(`"topic":"user.created","payload":${payload}`)])
  })

  test.for([
    ['{"topic":', 'line 2402: this value is never closed'],
    ['{"payload":1}', 'line 2402: event 2401 is not valid: topic must be a non-empty string'],
  ])('the late bad line %s keeps the whole file out', async ([bad, message]) => {
    const { flags, bodies } = await open()
    const { code, stderr } = await cli(['send', '-', ...flags], { input: `${jsonLines(events(2_400))}\n${bad}\n` })

    expect(code).toBe(1)
    expect(stderr).toContain(message)
    expect(stderr).toContain('Nothing was sent.')
    expect(await bodies()).toEqual([])
  })

  test('--dry-run sends nothing, and --unique nothing twice', async () => {
    const { flags } = await open()
    const send = (count, flag) => cliJson(['send', '-', flag, ...flags], { input: jsonLines(events(count)) })

    expect(await send(3, '--dry-run')).toEqual({ code: 0, checked: 3, sent: 0, duplicates: 0 })
    expect(await send(2, '--unique')).toEqual({ code: 0, checked: 2, sent: 2, duplicates: 0 })
    expect(await send(3, '--unique')).toEqual({ code: 0, checked: 3, sent: 1, duplicates: 2 })
  })
})

test('--queue and --codec choose the queue and the form of the body', async () => {
  const { flags, bodies } = await inDatabase()
  await cli(['send', '-', '-q', 'jobs', '--codec', 'json', '-t', 'job', ...flags], { input: '{"n":1}' })
  expect(await bodies('jobs')).toEqual(['{"n":1}'])
})

test('when the queue fills midway, it says what was sent, and --skip sends exactly the rest', async () => {
  const { flags, bodies } = await behindUrl({ capacity: 1_200 })
  const cwd = folderWith({ 'events.jsonl': jsonLines(events(2_300)) })

  const { code, stderr } = await cli(['send', 'events.jsonl', ...flags], { cwd })
  const first = await bodies()
  expect(code).toBe(1)
  expect(stderr).toContain(`Sent ${first.length.toLocaleString('en')} of 2,300 events.`)

  await cli(['send', 'events.jsonl', '--skip', stderr.match(/--skip (\d+)/)[1], ...flags], { cwd })
  expect(idsOf([...first, ...(await bodies())])).toEqual(events(2_300).map(({ event_id }) => event_id))
})

describe('a service that is slow or breaks', () => {
  async function sendTo(answer) {
    let requests = 0
    const server = createServer(async (request, response) => {
      const event_ids = JSON.parse(Buffer.concat(await request.toArray())).map(({ event_id }) => event_id)
      if (event_ids.length === 0) return response.end('{}')
      answer({ number: ++requests, run, response, accept: () => response.end(JSON.stringify({ event_ids })) })
    }).listen(0, '127.0.0.1')
    onTestFinished(() => server.close())
    await once(server, 'listening')
    const run = startCli(['send', '-', '--token', 't', '--url', `http://127.0.0.1:${server.address().port}`])
    run.process.stdin.end(jsonLines(events(5_000)))
    return { ...(await run.exited), stderr: run.stderr, requests }
  }

  test('Ctrl-C lets the open batch finish, and says where to go on', async () => {
    const { code, stderr, requests } = await sendTo(({ number, run, accept }) => {
      if (number !== 2) return accept()
      run.process.kill('SIGINT')
      // The echo from npx.
      setTimeout(() => run.process.kill('SIGINT') && accept(), 20)
    })
    expect(code).toBe(130)
    expect(stderr).toContain(`Sent ${requests},000 of 5,000 events.\nTo go on from there, add --skip ${requests}000.`)
  })

  test('a batch with no answer is called in doubt', async () => {
    const { code, stderr } = await sendTo(({ number, response, accept }) =>
      number === 2 ? response.destroy() : accept(),
    )
    expect(code).toBe(1)
    expect(stderr).toContain(
      'Sent 1,000 of 5,000 events.\nEvents 1001 to 2000 were not confirmed, and may have arrived.',
    )
  })
})

test('with test routes off it names the switch', async () => {
  const { flags } = await behindUrl({ routes: 'admin' })
  const { code, stderr } = await cli(['send', '-', ...flags], { input: jsonLines(events(1)) })
  expect(code).toBe(1)
  expect(stderr).toMatch(/TEST_ROUTES=on.\nNothing was sent/)
})

test.for([[[]], [['--dry-run']]])('with %j, a service that is not there leaves nothing in doubt', async ([flags]) => {
  const args = ['send', '-', '--url', `http://127.0.0.1:${await freePort()}`, '--token', 't', ...flags]
  expect(await cli(args, { input: jsonLines(events(1)) })).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/ECONNREFUSED.*\nNothing was sent.\n$/),
  })
})

test('a flag with its value missing does not swallow --dry-run', async () => {
  const { flags, bodies } = await behindUrl()
  expect((await cli(['send', '-', ...flags, '--topic', '--dry-run'], { input: '1' })).code).toBe(2)
  expect(await bodies()).toEqual([])
})

test('a file that shrinks after its check is an error, not a shorter send', async () => {
  const path = join(folderWith({ file: jsonLines(events(2)) }), 'file')
  const input = await openInput(path)
  onTestFinished(() => input.close())
  writeFileSync(path, jsonLines(events(1)))
  await expect(Array.fromAsync(input.chunks())).rejects.toThrow('it became shorter')
})

test('a file far larger than the heap is sent', async () => {
  const { flags } = await inDatabase()
  const event = JSON.stringify({ topic: 't', payload: 'x'.repeat(10_000) })
  const cwd = folderWith({ 'big.json': `[${Array(12_000).fill(event)}]` })
  const env = { NODE_OPTIONS: '--max-old-space-size=64' }
  expect(await cliJson(['send', 'big.json', ...flags], { cwd, env })).toMatchObject({ code: 0, sent: 12_000 })
})

test('events that a queue refused among others that it took are listed', () => {
  const batch = [11, 12, 13, 14].map((number) => ({ number, line: number + 100 }))
  const failed = [0, 3].map((index) => ({ index, error: ConsumerError.permanent('refused') }))
  expect(describeStop({ total: 15, skipped: 5, before: 5, batch, failed })).toBe(
    'Sent 7 of 15 events.\nNot sent: event 11 (line 111).\nTo go on from there, add --skip 13.',
  )
})
