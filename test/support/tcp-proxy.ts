import { once } from 'node:events'
import { type AddressInfo, connect, createServer, type Socket } from 'node:net'

/**
 * Stands on loopback between a client and the Postgres server of `url`.
 * `mode` is 'pass', 'refuse' (each connection is reset at once) or 'silent' (accepted, and never answered).
 */
export async function startProxy(url) {
  const target = new URL(url)
  const sockets = new Set<Socket>()
  const keep = (socket) => {
    sockets.add(socket.setNoDelay())
    return socket.on('error', () => {}).on('close', () => sockets.delete(socket))
  }
  const server = createServer((client) => {
    keep(client)
    if (proxy.mode === 'refuse') return client.resetAndDestroy()
    const upstream = keep(connect(Number(target.port), '127.0.0.1'))
    for (const [from, to] of [
      [client, upstream],
      [upstream, client],
    ]) {
      from.on('data', (bytes) => proxy.mode === 'pass' && to.write(bytes)).on('close', () => to.destroy())
    }
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const proxy = {
    url: Object.assign(new URL(url), { port: (server.address() as AddressInfo).port }).href,
    mode: 'pass',
    /** Drops every open connection. */
    cut() {
      for (const socket of sockets) socket.destroy()
    },
    async close() {
      proxy.cut()
      await once(server.close(), 'close')
    },
  }
  return proxy
}
