import { createService, openDatabase } from 'settleq/native'
import { transactional } from 'settleq/postgres'
import { expect, onTestFinished, test } from 'vitest'
import { usedFolder } from './folders.ts'

test('a call that would wait for its own transaction fails at once, and no other call does', async () => {
  const database = openDatabase(`embedded:${await usedFolder()}`)
  const [refused, finish, committed] = [1, 2, 3].map(() => Promise.withResolvers())
  const send = () => service.send({ topic: 'b' }, { queue: 'out' })
  let afterwards
  const handle = transactional(async (_event, ctx) => {
    afterwards = committed.promise.then(send)
    refused.resolve(await Promise.allSettled([send(), database.query('select 1'), database.begin(async () => {})]))
    await ctx.send({ topic: 'b' }, { queue: 'out' })
    await finish.promise
  })
  const queues = [{ name: 'in' }, { name: 'out', consumers: [] }]
  const service = createService({ database, queues, consumers: [{ name: 'all', topic: '*', handle }] })
  onTestFinished(() => service.stop())
  await service.start()
  await service.send({ topic: 'a' }, { queue: 'in' })

  const reasons = (await refused.promise).map(({ reason }) => reason.message)
  expect(reasons).toEqual(Array(3).fill(expect.stringContaining('Use ctx.send')))
  const fromOutside = send()
  finish.resolve()
  await fromOutside
  committed.resolve()
  await afterwards
  expect(await database.queue('out').depth()).toMatchObject({ ready: 3 })
  await expect(database.transaction(send)).rejects.toThrow('would wait for ever')
})
