// Checked by tsc, never run: each @ts-expect-error fails the build if its line compiles.
import { type Context, defineConsumer } from 'settleq'
import { createService } from 'settleq/native'
import { transactional } from 'settleq/postgres'
import { createTestQueue } from 'settleq/testing'
import { expectTypeOf } from 'vitest'
import { z } from 'zod'

interface Mail {
  mail: { send(to: string): void }
}

const invoices = defineConsumer({
  name: 'invoices',
  topic: 'invoice.*',
  schema: z.object({ total: z.string().transform(Number) }),
  handle(event, ctx: Context<Mail>) {
    expectTypeOf(event.payload).toEqualTypeOf<{ total: number }>()
    expectTypeOf(ctx.deps).toEqualTypeOf<Mail>()
  },
})

const plain = defineConsumer({
  name: 'plain',
  topic: 'plain',
  handle: (event) => expectTypeOf(event.payload).toBeUnknown(),
})

const once = defineConsumer({
  name: 'once',
  topic: 'once',
  schema: z.object({ id: z.number() }),
  handle: transactional(async (event, ctx) => {
    expectTypeOf(event.payload).toEqualTypeOf<{ id: number }>()
    await ctx.sql`select 1`
  }),
})

const mail = { send() {} }
createService({ consumers: [plain, once] })
createService({ consumers: [invoices, plain], deps: { mail, more: 1 } })
// @ts-expect-error deps are missing
createService({ consumers: [invoices] })
// @ts-expect-error deps lack mail
createService({ consumers: [invoices, plain], deps: { post: mail } })
// @ts-expect-error a queue's own consumers are checked too
createService({ queues: [{ name: 'events', consumers: [invoices] }], deps: {} })
// @ts-expect-error mail is of the wrong type
createTestQueue({ consumers: [invoices], deps: { mail: 1 } })
