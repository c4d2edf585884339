import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { ConsumerError } from 'settleq'
import { createService } from 'settleq/native'
import { describe, expect, onTestFinished, test } from 'vitest'
import { buildDeadLetter } from '../../src/core/dead-letter.ts'
import { createDatabase } from '../support/database.ts'
import { takeBodies } from './queues.ts'
import { BIN, cli, cliJson, folderWith, startCli } from './support.ts'

const HOSTILE = '\u001b[2J\u009b31m\r\u0007\u202e'
const RAW_CONTROL = /[^\P{Cc}\n]|\u202e/u

/** A paused service in which each event has failed, with its payload as the error. */
async function withLetters(payloads) {
  const url = await createDatabase()
  const handle = ({ payload }) => ConsumerError.permanent(payload, { cause: new RangeError('the root') })
  const service = createService({
    consumers: [{ name: 'failing', topic: '*', handle }],
    database: url,
    port: 0,
    concurrency: 1,
    http: { routes: 'admin', token: 'secret', basePath: '/queue' },
    logger: { info() {}, warn() {}, error() {} },
  })
  onTestFinished(() => service.stop())
  await service.start()
  await service.sendBatch(payloads.map((payload) => ({ topic: 'order.placed', payload })))
  await expect.poll(async () => (await service.stats()).dead).toBe(payloads.length)
  await service.drain()
  const viaUrl = { SETTLEQ_URL: `${new URL('/queue/', service.url)}`, ADMIN_TOKEN: 'secret' }
  return { service, viaUrl, direct: { DATABASE_URL: url }, bodies: () => takeBodies(service.database.queue('events')) }
}

function recordFromElsewhere(service, message, queue = 'events', error = 'no') {
  return service.database.deadLetters.record([buildDeadLetter({ queue, message, reason: 'permanent', error })])
}

describe.each(['direct', 'viaUrl'])('%s', (way) => {
  test('see the causes, read one, replay it alone, and clear up the rest', async () => {
    const place = await withLetters(['no user 17', 'no user 4711', 'no user 8', 'card declined'])
    const env = place[way]

    const { groups } = await cliJson(['dead', 'groups'], { env })
    expect(groups.map(({ count }) => count)).toEqual([3, 1])
    expect((await cli(['dead', 'show', groups[1].latest_id], { env })).stdout).toMatch(
      /ConsumerError: card declined\n +at [\s\S]*Caused by RangeError: the root[\s\S]*"payload": "card declined"/,
    )

    const replay = ['dead', 'replay', '--group', groups[0].group]
    expect((await cli([...replay, '--dry-run'], { env })).stdout).toBe('Would replay 3 letters.\n')
    expect((await cli([...replay, '--yes'], { env })).stdout).toBe('Replayed 3 letters.\n')
    expect((await cli(['stats'], { env })).stdout).toMatch(/^QUEUE +READY.*\nevents +3 +0 +0 +1 /)

    expect(await cliJson(['dead', 'purge', '--older-than', '1h', '-y'], { env })).toMatchObject({ count: 0 })
    expect(await cliJson(['dead', 'purge', '--all', '-y'], { env })).toMatchObject({ count: 3 })
    expect(await cliJson(['dead', 'discard', '--search', 'card', '-y'], { env })).toMatchObject({ count: 1 })
    expect((await cli(['dead', 'list', '--status', 'all', '--since', '1h'], { env })).stdout).toMatch(
      new RegExp(`^ID .*\n${groups[1].latest_id} .* discarded +events +order.placed +permanent +1 +card declined\n$`),
    )
  })

  test('an edited replay sends the file, and a second one is refused', async () => {
    const place = await withLetters(['bad'])
    const options = { env: place[way], cwd: folderWith({ 'fixed.json': '\uFEFF{"id":12345678901234567890}' }) }
    const replay = () => cli(['dead', 'replay', '1', '--body', 'fixed.json', '--yes'], options)

    expect((await replay()).code).toBe(0)
    expect(await replay()).toMatchObject({ code: 1, stderr: expect.stringContaining('1: It was already replayed') })
    expect(await place.bodies()).toEqual(['{"id":12345678901234567890}'])
  })
})

test('more letters than a page are listed, exported and replayed; a closed pipe is no failure', async () => {
  const { direct: env, bodies } = await withLetters(Array.from({ length: 1_100 }, (_, n) => `failure ${n}`))

  const first = await cliJson(['dead', 'list', '--limit', '1050'], { env })
  const rest = await cliJson(['dead', 'list', '--limit', '1050', '--cursor', first.next_cursor], { env })
  const exported = (await cli(['dead', 'export'], { env })).stdout.trimEnd().split('\n').map(JSON.parse)
  expect([first.dead_letters.length, rest.dead_letters.length]).toEqual([1_050, 50])
  expect(exported).toEqual([...first.dead_letters, ...rest.dead_letters])

  const piped = startCli(['dead', 'export'], { env })
  piped.process.stdout.once('data', () => piped.process.stdout.destroy())
  expect({ ...(await piped.exited), stderr: piped.stderr }).toEqual({ code: 0, signal: null, stderr: '' })

  expect(await cliJson(['dead', 'replay', '--all', '--yes'], { env })).toMatchObject({ code: 0, count: 1_100 })
  expect((await bodies()).sort()).toEqual(exported.map(({ body }) => body).sort())
})

test("another broker's letter is not replayed into the database's queue of the same name", async () => {
  const { service, direct: env, bodies } = await withLetters(['from here'])
  const message = { id: 'elsewhere', body: 'from elsewhere', attempt: 1 }
  await recordFromElsewhere(service, message)

  expect(await cliJson(['dead', 'replay', '--all', '--yes'], { env })).toMatchObject({
    code: 1,
    count: 1,
    refused: [{ id: '2', reason: expect.stringContaining('--url') }],
  })
  expect(await bodies()).toEqual([expect.stringContaining('from here')])
  expect((await service.stats()).dead).toBe(1)
})

test('no command prints a control character, and JSON still holds the exact text', async () => {
  const { service, direct: env } = await withLetters([`forged${HOSTILE}\n99 row`])
  const message = { id: HOSTILE, body: HOSTILE, attempt: 1, key: HOSTILE }
  await recordFromElsewhere(service, message, HOSTILE, HOSTILE)

  for (const command of ['list', 'groups', 'show 1', 'show 2', 'export', 'export --format csv', 'replay 2 --yes']) {
    const { stdout, stderr } = await cli(['dead', ...command.split(' ')], { env })
    expect(stdout + stderr, command).toContain('\\u001b[2J\\u009b')
    expect(stdout + stderr, command).not.toMatch(RAW_CONTROL)
    if (!command.includes('csv')) expect(stdout, command).not.toMatch(/^99 row/m)
  }
  expect((await cliJson(['dead', 'show', '2'], { env })).body).toBe(HOSTILE)
})

test('an export is not sent as if it held events', async () => {
  const { direct: env, bodies } = await withLetters(['a'])
  const { stdout: input } = await cli(['dead', 'export'], { env })
  expect((await cli(['send', '-'], { env, input })).stderr).toContain('line 1: this is a dead letter')
  expect(await bodies()).toEqual([])
})

test('a deeply nested body is shown as it is', async () => {
  const { service, direct: env } = await withLetters([])
  const message = { id: 'deep', body: '['.repeat(20_000) + ']'.repeat(20_000), attempt: 1 }
  await recordFromElsewhere(service, message)
  expect((await cli(['dead', 'show', '1'], { env })).stdout).toContain(message.body)
})

test('stats --watch follows the count until Ctrl-C', async () => {
  const { service, direct: env } = await withLetters(['a'])
  const watch = startCli(['stats', '--watch'], { env })
  await watch.printed(/events +0 +0 +0 +1 /)
  await recordFromElsewhere(service, { id: 'later', body: 'b', attempt: 1 })
  await watch.printed(/events +0 +0 +0 +2 /)
  expect(await watch.kill('SIGINT')).toEqual({ code: 0, signal: null })
})

test('a CSV export holds no formula', async () => {
  const { direct: env } = await withLetters([
    '=1+1',
    '@SUM(A1)',
    'a;=2+2',
    'Zoë said "no", twice',
    '12345678901234567890',
  ])
  const { stdout } = await cli(['dead', 'export', '--format', 'csv'], { env })

  expect(stdout).toMatch(/^\uFEFFid,received_at,/)
  for (const cell of [`"'=1+1"`, `"'@SUM(A1)"`, `"a;'=2+2"`, `"Zoë said ""no"", twice"`, `"'12345678901234567890"`]) {
    expect(stdout).toContain(`,${cell},`)
  }
})

describe('nothing is changed unasked', () => {
  test('an unclear selection is wrong usage', async () => {
    const { service, direct: env } = await withLetters(['a', 'b'])
    for (const [args, message] of [
      [['discard', '--all'], 'Discard 2 dead letters at postgres://127.0.0.1'],
      [['purge', '--all', '--status', 'all'], 'Permanently delete 2 dead or resolved letters'],
      [['discard', '--yes'], 'Say what to discard'],
      [['discard', '1', '--all', '--yes'], 'Say what to discard'],
      [['purge', '--status', 'dead', '--yes'], 'Say what to purge'],
      [['purge', '1', '--status', 'dead', '--yes'], 'Say what to purge'],
      [['discard', '--since', '1h', '--group', '', '--yes'], 'It is empty'],
      [['discard', '--all', '--yes', '--token', '--dry-run'], 'Is the value missing?'],
      [['discard', '--search', 'card', '--search', 'order', '--yes'], 'takes one value'],
      [['purge', '--status', 'dead', '--older-than', '30', '--yes'], '--older-than must be an age'],
      [['purge', '--status', 'dead', '--older-than', '6M', '--yes'], '30d or 6mo'],
    ]) {
      expect(await cli(['dead', ...args], { env })).toMatchObject({ code: 2, stderr: expect.stringContaining(message) })
    }
    expect((await service.stats()).dead).toBe(2)
  })

  test.for([
    ['\n', 130, 3],
    ['\u0003', 130, 3],
    ['y\n', 0, 1],
  ])('on a terminal, the answer %j exits with %i', async ([answer, exitCode, left]) => {
    const { service, direct } = await withLetters(['a', 'b'])
    const env = { ...process.env, ...direct, SETTLEQ_URL: undefined }
    // script(1) gives the command a terminal.
    const command = [process.execPath, BIN, 'dead', 'discard', '--all']
    const args =
      process.platform === 'linux' ? ['-qec', command.join(' '), '/dev/null'] : ['-q', '/dev/null', ...command]
    const terminal = spawn('script', args, { env })
    onTestFinished(() => terminal.kill())
    let screen = ''
    terminal.stdout.on('data', (text) => (screen += text))
    await expect.poll(() => screen).toMatch(/Discard 2 dead letters at .*\[y\/N]/)

    const message = { id: 'late', body: 'after the count', attempt: 1 }
    await recordFromElsewhere(service, message)
    terminal.stdin.write(answer)
    expect((await once(terminal, 'close'))[0]).toBe(exitCode)
    expect((await service.stats()).dead).toBe(left)
  })
})

test('a wrong token, a wrong path and a missing letter are each named', async () => {
  const { viaUrl: env, service } = await withLetters(['a'])
  const failure = async (...args) => {
    const { code, stderr } = await cli(['dead', ...args], { env })
    return `${code} ${stderr}`
  }
  expect(await failure('list', '--token', 'wrong')).toMatch(/^1 error E5002: /)
  expect(await failure('list', '--url', service.url)).toMatch(/^1 error E5003: .*ADMIN_ROUTES=on/)
  expect(await failure('show', '99')).toMatch(/^1 error E5003: .*99/)
})
