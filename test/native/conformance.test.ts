import { randomUUID } from 'node:crypto'
import { MemoryQueue, openDatabase } from 'settleq/native'
import { adapterConformance } from 'settleq/testing'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { describeConformance } from '../support/conformance.ts'
import { createDatabase } from '../support/database.ts'
import { ListAdapter, temporaryFolder } from './support.ts'

const basic = (adapter) => ({ adapter, push: (body) => adapter.push(body) })

const folder = temporaryFolder(afterAll)
const databases = { postgres: openDatabase(await createDatabase()), embedded: openDatabase(`embedded:${folder}`) }
// The first start of an embedded folder takes seconds.
beforeAll(() => databases.embedded.migrate())
afterAll(() => Promise.all(Object.values(databases).map((database) => database.close())))

describeConformance('a basic adapter', { create: () => basic(new ListAdapter()) })
describeConformance('memory', { create: () => ({ adapter: new MemoryQueue() }) })
for (const [kind, database] of Object.entries(databases)) {
  describeConformance(kind, { create: () => ({ adapter: database.queue(randomUUID()) }) })
}

test('the suite fails an adapter that hands out a held message', async () => {
  const adapter = Object.assign(new ListAdapter(), { fetch: async () => adapter.waiting[0] })
  const { run } = adapterConformance({ create: () => basic(adapter) }).find(({ name }) => name === 'hidesAHeldMessage')
  await expect(run()).rejects.toThrow('delivered again')
})

test('a skip must name a case and state its reason', async () => {
  const create = () => basic(new ListAdapter())
  expect(() => adapterConformance({ create, skip: { hidesAHeldMessage: true } })).toThrow('the reason')
  expect(() => adapterConformance({ create, skip: { typo: 'why' } })).toThrow('one of')
  const [first] = adapterConformance({ create, skip: { deliversTextExactly: 'it trims' } })
  expect(await first.run()).toEqual({ skipped: 'it trims' })
})
