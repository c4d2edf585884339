import type { Sql } from 'postgres'
import { createService } from 'settleq/native'

/** An order and its event are committed together, or not at all. */
export async function openOrders(sql: Sql): Promise<(id: string, cents: number) => Promise<void>> {
  const outbox = createService({ database: sql, queues: [{ name: 'outbox' }] })
  await sql`create table if not exists orders (id text primary key, cents integer not null)`

  return (id, cents) =>
    sql.begin(async (tx) => {
      await outbox.send({ topic: 'order.placed', key: id, payload: { id, cents } }, { tx })
      await tx`insert into orders values (${id}, ${cents})`
    })
}
