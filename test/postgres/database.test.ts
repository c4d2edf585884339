import { readdirSync, readFileSync } from 'node:fs'
import { inspect } from 'node:util'
import { drizzle } from 'drizzle-orm/postgres-js'
import postgres from 'postgres'
import { migrationScript, postgresDatabase } from 'settleq/postgres'
import { expect, onTestFinished, test } from 'vitest'
import { createDatabase } from '../support/database.ts'
import { freePort } from '../support/ports.ts'
import { startProxy } from '../support/tcp-proxy.ts'
import { bodies, consumerOf, deadLetter, EMPTY, open, startTap } from './support.ts'

const FILES = readdirSync('migrations').filter((name) => name.endsWith('.sql'))

function clientOf(url, options) {
  const sql = postgres(url, { onnotice() {}, ...options })
  onTestFinished(() => sql.end({ timeout: 0 }))
  return sql
}

test.each(['read committed', 'serializable'])('ten migrate at once, by default at %s', async (level) => {
  const url = await createDatabase()
  await clientOf(url).unsafe(
    `alter database ${new URL(url).pathname.slice(1)} set default_transaction_isolation = '${level}'`,
  )
  const depths = await Promise.all(Array.from({ length: 10 }, () => open(url).queue('a').depth()))
  expect(depths).toEqual(Array(10).fill(EMPTY))
  expect((await clientOf(url)`select name from settleq.migrations order by 1`).map(({ name }) => name)).toEqual(FILES)

  const { queue, take, ack } = await consumerOf(url)
  for (const body of ['1', '2']) await queue.send([{ body, key: 'k' }])
  await ack(await take(1))
  expect(bodies(await take(1))).toEqual(['2'])
})

test("'check' names what is missing, creates nothing, and works once it is there", async () => {
  const url = await createDatabase()
  const checking = open(url, { migrate: 'check' })
  await expect(checking.queueNames()).rejects.toMatchObject({
    code: 'E4002',
    message: expect.stringContaining(FILES[0]),
  })
  expect(await clientOf(url)`select 1 from pg_namespace where nspname = 'settleq'`).toHaveLength(0)
  expect(await open(url).migrate()).toEqual(FILES)
  expect(await open(url).migrate()).toEqual([])
  await checking.queue('b').send([{ body: 'x' }])
  expect(await checking.queueNames()).toEqual(['b'])
})

test('the printed script records its versions and can be run twice', async () => {
  const url = await createDatabase()
  await clientOf(url).unsafe(migrationScript() + migrationScript())
  expect(await open(url).migrate()).toEqual([])
})

test("older code runs on a newer schema until a migration is breaking; an application's files have their own history", async () => {
  const url = await createDatabase()
  const files = [
    { name: '0001_a.sql', sql: '\uFEFFcreate table a (n int); -- no final newline' },
    { name: '0002_b.sql', sql: 'alter table a add b int;\r\n' },
    { name: "0003_it's.sql", sql: '-- breaking\r\nalter table a drop n;' },
  ]
  const release = (count) => open(url, { migrations: { scope: 'shop', files: files.slice(0, count) } })
  await release(2).migrate()
  expect(await release(1).query('select n from a')).toEqual([])
  expect(await release(3).migrate()).toEqual(["0003_it's.sql"])
  await expect(release(2).query('select 1')).rejects.toMatchObject({ code: 'E4003' })
  await open(url).checkSchema()
})

test('a migration that fails changes nothing', async () => {
  const url = await createDatabase()
  const files = [
    { name: '1_good.sql', sql: 'create table a ()' },
    { name: '2_bad.sql', sql: 'alter table missing add n int' },
  ]
  await expect(open(url, { migrations: { scope: 'shop', files } }).migrate()).rejects.toMatchObject({ code: 'E4005' })
  expect(await open(url).query("select to_regclass('a') as found")).toEqual([{ found: null }])
  expect(() => migrationScript({ scope: 'shop', files: [files[0], files[0]] })).toThrow('a number of its own')
})

test('from Hyperdrive nothing is migrated or checked, and an unused database never connects', async () => {
  const tap = await startTap(await createDatabase())
  await postgresDatabase({ connectionString: tap.url }).close()
  expect(tap.writes).toBe(0)
  const database = open({ connectionString: tap.url })
  expect(await database.query('select 1 as n')).toEqual([{ n: 1 }])
  await expect(database.queueNames()).rejects.toMatchObject({ code: 'E4002' })
})

test("a caller's client gives the same results after Drizzle and transforms, and stays open", async () => {
  const sql = clientOf(await createDatabase(), {
    transform: postgres.camel,
    types: { bigint: postgres.BigInt },
    max: 1,
  })
  drizzle(sql)
  const { database, queue, put, take, ack } = await consumerOf(sql)
  const text = 'select $1::text::jsonb as some_json, $2::text::timestamptz as at, 5::int8 as big, true as yes'
  expect(await database.query(text, ['{"a_b":1}', '2026-01-02T03:04:05Z'])).toEqual([
    { some_json: { a_b: 1 }, at: new Date('2026-01-02T03:04:05Z'), big: '5', yes: true },
  ])
  await put('a', 'b')
  await ack(await take(2))
  expect(await queue.depth()).toEqual(EMPTY)
  await database.close()
  expect(await sql`select 1 as still_open`).toEqual([{ stillOpen: 1 }])
})

test('prepare: false leaves no statement on the server', async () => {
  const url = await createDatabase()
  const count = 'select count(*)::int as n from pg_prepared_statements where $1::boolean'
  expect((await open(url).query(count, [true]))[0].n).toBeGreaterThan(0)
  expect((await open(url, { prepare: false }).query(count, [true]))[0].n).toBe(0)
  const { put, take, ack } = await consumerOf(url, { prepare: false })
  await put('a')
  expect(await ack(await take(1))).toEqual([])
})

test.each(['a URL', 'a client'])('given %s, a server that goes silent times out, and work goes on', async (given) => {
  const url = await createDatabase()
  await open(url).migrate()
  const proxy = await startProxy(url)
  onTestFinished(() => proxy.close())
  const source = given === 'a URL' ? proxy.url : clientOf(proxy.url, { cancel_timeout: 1 })
  const database = open(source, { queryTimeout: '1s' })
  await expect.poll(() => database.query('select 1')).toHaveLength(1)
  proxy.mode = 'silent'
  await expect(database.query('select 1')).rejects.toMatchObject({ code: 'E4001' })
  proxy.mode = 'pass'
  await expect.poll(() => database.query('select 1')).toHaveLength(1)
})

test('no error holds the password', async () => {
  const host = `127.0.0.1:${await freePort()}`
  const urls = ['s3cret', 's3cret/s3cret', 's3cret?s3cret', '12/s3cret', 's3cret@s3cret', 's3cret#s3cret', 'a@b/s3cret']
  for (const url of [...urls.map((password) => `postgres://me:${password}@${host}/db`), `mysql://me:s3cret@${host}`]) {
    const error = await (async () => open(url).query('select 1'))().catch((thrown) => thrown)
    expect(error.code).toMatch(/^E(0001|4001)$/)
    expect(inspect(error, { depth: 5 })).not.toContain('s3cret')
  }
})

test.each(['LATIN1', 'SQL_ASCII'])('a database in %s is refused, with the way to make another', async (encoding) => {
  const server = process.env.TEST_DATABASE_URL
  const name = `test_${crypto.randomUUID().replaceAll('-', '')}`
  await clientOf(server).unsafe(`create database ${name} encoding '${encoding}' locale 'C' template template0`)
  await expect(open(new URL(name, server).href).queueNames()).rejects.toMatchObject({
    code: 'E4005',
    message: expect.stringContaining(`encoding ${encoding}, and settleq needs UTF8`),
  })
})

test('a setting in the URL that the driver refuses is named', async () => {
  await expect(open(`${await createDatabase()}?target_session_attrs=x`).query('select 1')).rejects.toMatchObject({
    code: 'E0001',
    message: expect.stringContaining('target_session_attrs'),
  })
})

test('one plain role migrates, and another works with the documented grants', async () => {
  const url = await createDatabase()
  const admin = clientOf(url)
  const database = new URL(url).pathname.slice(1)
  const [owner, app] = [`owner_${database}`, `app_${database}`]
  const as = (username) => Object.assign(new URL(url), { username, password: 'local' }).href
  for (const role of [owner, app]) await admin.unsafe(`create role ${role} login password 'local'`)
  await admin.unsafe(`grant create on database ${database} to ${owner}`)
  await open(as(owner)).migrate()
  const [, grants] = /```sql\n(grant [^`]+)```/.exec(readFileSync('docs/postgres.md', 'utf8'))
  await clientOf(as(owner)).unsafe(grants.replaceAll('to app', `to ${app}`))

  const { name, database: used, queue, take } = await consumerOf(as(app))
  await used.query(`select settleq.send($1::text, 'a', null, '{"key":"k"}')`, [name])
  const messages = await take(1)
  expect(await queue.extend(messages)).toEqual([])
  expect(await queue.settle([deadLetter(name, messages[0])])).toEqual([])
  expect(await queue.depth()).toEqual(EMPTY)
})

test('bad options and queue names are refused at once', () => {
  const url = 'postgres://127.0.0.1/db'
  expect(() => postgresDatabase(undefined)).toThrow('The database must be')
  expect(() => postgresDatabase(url, { migrate: true })).toThrow('migrate must be')
  expect(() => postgresDatabase(url, { queryTimeout: 'soon' })).toThrow('queryTimeout must be')
  expect(() => postgresDatabase(url).queue('a\0')).toThrow('The name of a Postgres queue')
})
