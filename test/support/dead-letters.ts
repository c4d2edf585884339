import { randomUUID } from 'node:crypto'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { convertV4MiniflareOptions, Miniflare } from 'miniflare'
import { systemClock } from '../../src/core/clock.ts'
import { buildDeadLetter } from '../../src/core/dead-letter.ts'
import { d1Database } from '../../src/d1/index.ts'
import { memoryDatabase } from '../../src/memory/database.ts'
import { embeddedDatabase } from '../../src/native/embedded/index.ts'
import { postgresDatabase } from '../../src/postgres/index.ts'
import { createDatabase } from './database.ts'

/** A letter as the pipeline builds it. */
export function letter(fields = {}) {
  const { id = randomUUID(), queue = 'events', topic = 'order.paid', event_id = id, key, attributes } = fields
  const { reason = 'permanent', error = { message: 'bad VAT id' }, body = `{"event_id":"${id}"}` } = fields
  const message = { id, body, attempt: 1, key, attributes }
  return buildDeadLetter({ queue, message, event: { event_id, topic, payload: {} }, consumer: 'orders', reason, error })
}

/** An empty D1 database in real workerd. */
export async function startD1() {
  const script = 'export default { fetch: () => new Response() }'
  const options = { script, modules: true, host: '127.0.0.1', compatibilityDate: '2026-01-01', d1Databases: ['DB'] }
  const miniflare = new Miniflare(convertV4MiniflareOptions(options))
  return { binding: await miniflare.getD1Database('DB'), stop: () => miniflare.dispose() }
}

function onPostgres(database) {
  const store = database.deadLetters
  return {
    database,
    async empty() {
      await database.query('delete from settleq.dead_letters')
      return store
    },
    async recordAt(ms, letters) {
      const last = await store.lastId()
      await store.record(letters)
      const backdate = 'update settleq.dead_letters set received_at = $1::text::timestamptz where id > $2::bigint'
      await database.query(backdate, [new Date(ms).toISOString(), last])
    },
    stop: () => database.close(),
  }
}

/** Each opens a store. `empty()` gives it with no letters, and `recordAt(ms, letters)` backdates them. */
export const STORES = {
  async memory() {
    let time: number | undefined
    let store: ReturnType<typeof memoryDatabase>['deadLetters']
    return {
      async empty() {
        store = memoryDatabase({ clock: { ...systemClock, now: () => time ?? systemClock.now() } }).deadLetters
        return store
      },
      async recordAt(ms, letters) {
        time = ms
        await store.record(letters)
        time = undefined
      },
      stop() {},
    }
  },

  postgres: async () => onPostgres(postgresDatabase(await createDatabase())),

  async embedded() {
    const folder = mkdtempSync(join(tmpdir(), 'settleq-letters-'))
    const opened = onPostgres(embeddedDatabase(folder))
    return { ...opened, stop: () => opened.stop().finally(() => rmSync(folder, { recursive: true, force: true })) }
  },

  async d1() {
    const { binding, stop } = await startD1()
    const store = d1Database(binding).deadLetters
    await store.lastId()
    return {
      async empty() {
        await binding.prepare('delete from settleq_dead_letters').run()
        return store
      },
      async recordAt(ms, letters) {
        const last = Number(await store.lastId())
        await store.record(letters)
        await binding.prepare('update settleq_dead_letters set received_at = ? where id > ?').bind(ms, last).run()
      },
      stop,
    }
  },
}
