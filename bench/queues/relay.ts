import { once } from 'node:events'
import { type AddressInfo, connect, createServer, type Socket } from 'node:net'
import type { Bench } from './workload.ts'

/** Stands between clients and Postgres, delays each direction, and counts what clients write. */
export async function startRelay({ run, url }: Bench, delayMs: number): Promise<{ url: string; writes: number }> {
  const later = (act: () => unknown): unknown => (delayMs > 0 ? setTimeout(act, delayMs) : act())
  const forward = (from: Socket, to: Socket): Socket =>
    from
      .setNoDelay()
      .on('data', (bytes) => later(() => to.write(bytes)))
      .on('close', () => later(() => to.destroy()))
      .on('error', () => {})
  const server = createServer((client) => {
    const upstream = connect(Number(new URL(url).port), '127.0.0.1')
    forward(client, upstream).on('data', () => relay.writes++)
    forward(upstream, client)
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  run.after(() => server.close())
  const relay = { url: Object.assign(new URL(url), { port: (server.address() as AddressInfo).port }).href, writes: 0 }
  return relay
}
