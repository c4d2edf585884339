import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { Queue, Worker } from 'bullmq'
import { freePort } from '../../test/support/ports.ts'
import type { Run } from '../harness.ts'
import type { Client } from './client.ts'

/** A Redis that writes every command to disk before it answers, as Postgres does. */
export async function startRedis(run: Run): Promise<string> {
  const [port, dir] = [await freePort(), mkdtempSync(join(tmpdir(), 'settleq-redis-'))]
  const settings = { bind: '127.0.0.1', port, dir, appendonly: 'yes', appendfsync: 'always', save: '' }
  const server = spawn(
    'redis-server',
    Object.entries(settings).flatMap(([name, value]) => [`--${name}`, String(value)]),
  )
  run.after(async () => {
    server.kill('SIGKILL')
    await once(server, 'close')
    rmSync(dir, { recursive: true, force: true })
  })
  await new Promise((resolve, reject) => {
    server.on('error', reject).on('exit', () => reject(new Error('redis-server ended before it was ready.')))
    server.stdout.on('data', (text) => /Ready to accept/.test(text) && resolve(undefined))
  })
  return `redis://127.0.0.1:${port}`
}

export async function open(url: string): Promise<Client> {
  const connection = { host: '127.0.0.1', port: Number(new URL(url).port) }
  const queue = new Queue('bench', { connection, defaultJobOptions: { removeOnComplete: true } })
  let worker: Worker | undefined
  await queue.waitUntilReady()
  return {
    send: (payload) => queue.add('bench', payload),
    sendBatch: (payloads) => queue.addBulk(payloads.map((data) => ({ name: 'bench', data }))),
    consume(handle) {
      worker = new Worker('bench', async ({ data }) => handle(data), { connection, concurrency: 100 })
      return worker.waitUntilReady()
    },
    isSettled: async () => (await queue.getJobCountByTypes('waiting', 'active')) === 0,
    async close() {
      await worker?.close()
      await queue.close()
    },
  }
}
