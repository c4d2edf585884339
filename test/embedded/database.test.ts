import { existsSync, mkdirSync, readdirSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { createService, openDatabase } from 'settleq/native'
import { transactional } from 'settleq/postgres'
import { expect, onTestFinished, test, vi } from 'vitest'
import { temporaryFolder, usedFolder } from './folders.ts'

const flushes = vi.hoisted(() => ({ count: 0, failing: false }))
vi.mock('node:fs', async (original) => {
  const fs = await original()
  const fsyncSync = (fd) => {
    flushes.count++
    if (flushes.failing) throw new Error('EIO')
    fs.fsyncSync(fd)
  }
  return { ...fs, fsyncSync }
})

function open(folder, options) {
  const database = openDatabase(`embedded:${folder}`, options)
  onTestFinished(() => database.close())
  return database
}

const sizeOf = (folder) =>
  readdirSync(folder, { recursive: true }).reduce((sum, name) => sum + statSync(join(folder, name)).size, 0)

test('a second opener is refused until the first closes, and either can open again', async () => {
  const folder = await usedFolder()
  const [first, second] = [open(folder), open(folder)]
  await first.query("create table notes as select 'kept' as note")
  const refusal = {
    code: 'E4004',
    message: expect.stringContaining(`${folder} is already open in process ${process.pid}`),
  }
  await expect(second.query('select 1')).rejects.toMatchObject(refusal)
  await first.close()
  expect(await second.query('select note from notes')).toMatchObject([{ note: 'kept' }])
  const closing = second.close()
  expect(await second.query('select note from notes')).toMatchObject([{ note: 'kept' }])
  await closing
})

test("with migrate: 'check', nothing is created", async () => {
  const folder = join(temporaryFolder(), 'typo')
  await expect(open(folder, { migrate: 'check' }).query('select 1')).rejects.toMatchObject({ code: 'E4002' })
  expect(existsSync(folder)).toBe(false)
  expect(await open(await usedFolder(), { migrate: 'check' }).query('select 1 as one')).toMatchObject([{ one: 1 }])
})

test('a folder that cannot be opened is named, with the cause, and is left as it is', async () => {
  const file = join(temporaryFolder(), 'file')
  writeFileSync(file, '')
  await expect(open(file).query('select 1')).rejects.toThrow(`Cannot open the embedded database in ${file}: EEXIST`)

  const older = await usedFolder()
  writeFileSync(join(older, 'data/PG_VERSION'), '12\n')
  await expect(open(older).query('select 1')).rejects.toThrow(/database files are incompatible/)

  const foreign = temporaryFolder()
  mkdirSync(join(foreign, 'data'))
  writeFileSync(join(foreign, 'data/mine.csv'), '')
  await expect(open(foreign).query('select 1')).rejects.toThrow(/is not a database/)
  expect(readdirSync(join(foreign, 'data'))).toEqual(['mine.csv'])
})

test('PG variables that are meant for another server change nothing', async () => {
  onTestFinished(vi.unstubAllEnvs)
  const variables = {
    SSLMODE: 'require',
    HOST: '127.0.0.1',
    USER: 'other',
    DATABASE: 'other',
    CHANNELBINDING: 'require',
  }
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(`PG${name}`, value)
  vi.stubEnv('PGTARGETSESSIONATTRS', 'standby')
  expect(await open(await usedFolder()).query('select 1 as one')).toMatchObject([{ one: 1 }])
})

test('failures, transactions and queries that come together stay apart', async () => {
  const database = open(await usedFolder())
  await database.query('create table numbers (n int)')
  const insert = (executor, n) => executor.query('insert into numbers values ($1::int)', [n])
  const outcomes = await Promise.allSettled([
    database.transaction((tx) => insert(tx, 1).then(() => tx.query('select 1/0'))),
    insert(database, 2),
    database.query('selec $1::int', ['3']),
    database.transaction((tx) => insert(tx, 4)),
  ])
  expect(outcomes.map(({ status }) => status)).toEqual(['rejected', 'fulfilled', 'rejected', 'fulfilled'])
  expect(await database.query('select n from numbers order by n')).toMatchObject([{ n: 2 }, { n: 4 }])
})

test('a transactional handler that times out is rolled back, and frees the one connection', async () => {
  const database = open(await usedFolder())
  const handle = transactional(async (_event, ctx) => {
    await ctx.sql`create table never (n int)`
    await database.query('select 1 as "waits for this very transaction"')
  })
  const consumers = [{ name: 'stuck', topic: '*', timeout: '1s', retry: { maxAttempts: 1 }, handle }]
  const service = createService({ database, consumers, logger: { info() {}, warn() {}, error() {} } })
  await service.start()
  await service.send({ topic: 'test' })
  await expect.poll(async () => (await service.stats()).dead).toBe(1)
  expect(await database.query("select to_regclass('never') as found")).toMatchObject([{ found: null }])
  await service.stop()
})

test('a send is flushed to disk, is refused if the disk fails, and works again afterwards', async () => {
  const service = createService({ database: open(await usedFolder()) })
  await service.send({ topic: 'test' })
  const before = flushes.count
  await service.send({ topic: 'test' })
  expect(flushes.count).toBeGreaterThan(before)

  flushes.failing = true
  const refusal = await service.send({ topic: 'test' }).catch((error) => error)
  flushes.failing = false
  expect(refusal.message).toContain('could not fsync')
  await service.send({ topic: 'test' })
  expect((await service.stats()).ready).toBeGreaterThanOrEqual(3)
})

test('the folder does not grow with the messages that have passed through it', async () => {
  const folder = await usedFolder()
  let handled = 0
  const consumers = [{ name: 'all', topic: '*', handle: () => void handled++ }]
  const service = createService({ database: open(folder), consumers })
  await service.start()
  onTestFinished(() => service.stop())
  const before = sizeOf(folder)
  // 120 MB that do not compress, and as much again in the log.
  const payload = Buffer.from(crypto.getRandomValues(new Uint8Array(30_000))).toString('base64')
  for (let sent = 100; sent <= 3000; sent += 100) {
    await service.sendBatch(Array(100).fill({ topic: 'test', payload }))
    await expect.poll(() => handled).toBe(sent)
  }
  expect(sizeOf(folder) - before).toBeLessThan(70_000_000)
})
