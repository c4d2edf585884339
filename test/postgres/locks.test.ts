import { expect, test } from 'vitest'
import { createDatabase } from '../support/database.ts'
import { consumerOf, numbers, open } from './support.ts'

const url = await createDatabase()
const WAITING = "select 1 from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'"

test('a heartbeat holds no row while it waits for another, and extends both in the end', async () => {
  const { name, database, queue, take } = await consumerOf(url)
  await queue.send(numbers(3).map((body) => ({ body, key: body })))
  const messages = await take(3)
  const ends = 'select leased_until from settleq.messages where queue = $1::text'
  const [{ leased_until: before }] = await database.query(ends, [name])
  const lock = 'select 1 from settleq.messages where queue = $1::text and key = $2::text for update nowait'

  // As a settlement does that has the rows in another order.
  const [extending] = await open(url).transaction(async (tx) => {
    await tx.query(lock, [name, '1'])
    const call = queue.extend(messages)
    await expect.poll(() => database.query(WAITING)).toHaveLength(1)
    for (const key of ['0', '2']) await tx.query(lock, [name, key])
    return [call]
  })
  expect(await extending).toEqual([])
  expect((await database.query(ends, [name])).map((row) => row.leased_until > before)).toEqual([true, true, true])
})
