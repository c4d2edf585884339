// Memory queue → handler → SNS topic → two SQS queues → two consumers.
import { defineConsumer, envelope } from 'settleq'
import { createService, loadResources } from 'settleq/native'
import { z } from 'zod'

const resources = await loadResources(new URL('resources.yaml', import.meta.url))

const pricing = defineConsumer({
  name: 'pricing',
  topic: 'order.placed',
  schema: z.object({ order: z.string(), cents: z.array(z.number()) }),
  emit: { to: resources.sink('priced'), topic: 'order.priced' },
  handle: ({ payload }) => ({ order: payload.order, total: payload.cents.reduce((sum, cents) => sum + cents, 0) }),
})

const priced = z.object({ order: z.string(), total: z.number() })

const billing = defineConsumer({
  name: 'billing',
  topic: 'order.priced',
  schema: priced,
  handle: ({ payload }) => console.log(`charged ${payload.total} for ${payload.order}`),
})

const shipping = defineConsumer({
  name: 'shipping',
  topic: 'order.priced',
  schema: priced,
  handle: ({ payload }) => console.log(`shipped ${payload.order}`),
})

const service = createService({
  database: process.env.DATABASE_URL,
  queues: [
    { adapter: resources.queue('orders'), consumers: [pricing] },
    { adapter: resources.queue('billing'), codec: envelope(), consumers: [billing] },
    { adapter: resources.queue('shipping'), codec: envelope(), consumers: [shipping] },
  ],
})

await service.send({ topic: 'order.placed', payload: { order: 'A-1', cents: [1200, 350] } })
await service.run()
await resources.close()
