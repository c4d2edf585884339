import { defineConsumer } from 'settleq'
import { Consumer, createService, openDatabase, type Service } from 'settleq/native'
import type { AnyConsumer, Queue, Sink } from 'settleq/ports'
import { transactional } from 'settleq/postgres'
import { z } from 'zod'
import type { Client, Payload } from './client.ts'

const topic = 'bench'

export async function open(url: string): Promise<Client> {
  const database = openDatabase(url)
  const queue = database.queue?.('events') as Queue
  const producer = createService({ database })
  let consumer: Service | Consumer | undefined
  await producer.stats()

  function serve(settings: Pick<AnyConsumer<unknown>, 'handle' | 'schema'>): Promise<void> {
    consumer = createService({ database, consumers: [defineConsumer({ name: 'bench', topic, ...settings } as never)] })
    return consumer.start()
  }

  async function pull(from: Consumer, handle: (payload: Payload) => void): Promise<void> {
    for await (const message of from) {
      handle(JSON.parse(message.body as string).payload)
      void from.delete(message)
    }
  }

  return {
    send: (payload) => producer.send({ topic, payload }),
    sendBatch: (payloads, { delayMs, keyOf } = {}) =>
      producer.sendBatch(
        payloads.map((payload) => (keyOf ? { topic, payload, key: keyOf(payload) } : { topic, payload })),
        { delay: delayMs },
      ),
    async consume(handle, style) {
      const plain = async ({ payload }: { payload: unknown }): Promise<void> => handle(payload as Payload)
      if (style === undefined) return serve({ handle: plain })
      if (style === 'transactional') return serve({ handle: transactional(plain) })
      if (style === 'schema') return serve({ handle: plain, schema: z.object({ n: z.number(), text: z.string() }) })
      consumer = new Consumer(queue)
      await consumer.start()
      if (style === 'pull') return void pull(consumer, handle)
      const target = database.queue?.('target') as Queue
      const sink: Sink = {
        async send(messages) {
          const results = await target.send(messages)
          for (let n = 0; n < messages.length; n++) handle({ n, text: '' })
          return results
        },
      }
      void consumer.pipeTo(sink, { shutdown: false })
    },
    async isSettled() {
      const depth = await queue.depth?.()
      return depth?.ready === 0 && depth.inFlight === 0
    },
    async close() {
      await consumer?.stop()
      await database.close()
    },
  }
}
