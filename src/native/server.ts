import { once } from 'node:events'
import { createServer } from 'node:http'
import { type AddressInfo, isIPv6 } from 'node:net'
import { getRequestListener, RequestError } from '@hono/node-server'
import { Changes } from '../engine/changes.ts'
import { type Observer, SettleqError } from '../ports/index.ts'

export interface Listening {
  readonly url: string
  /** Lets open requests finish, unless the signal aborts. */
  close(signal: AbortSignal): Promise<void>
}

export async function listen(
  fetch: (request: Request) => Promise<Response>,
  port: number,
  host: string,
  observer: Observer,
): Promise<Listening> {
  const report = (error: unknown): void => observer({ type: 'fault', operation: 'request', error })
  const respond = getRequestListener(fetch, {
    // By default it would replace the application's global Request and Response.
    overrideGlobalObjects: false,
    errorHandler(error: unknown): Response {
      if (error instanceof RequestError) return new Response(null, { status: 400 })
      report(error)
      return new Response(null, { status: 500 })
    },
  })
  const changes = new Changes()
  let openRequests = 0
  const server = createServer((request, response) => {
    // Or a busy keep-alive client could hold the shutdown up for ever.
    if (!server.listening) response.setHeader('connection', 'close')
    openRequests++
    response.once('close', () => {
      openRequests--
      changes.notify()
    })
    void respond(request, response)
  })

  try {
    await once(server.listen(port, host), 'listening')
  } catch (cause) {
    const why = (cause as NodeJS.ErrnoException).code
    const message = `Cannot listen on ${host}:${port} (${why}). Choose another port or host.`
    throw new SettleqError('PORT_UNAVAILABLE', message, { cause })
  }
  server.on('error', report)
  return {
    url: `http://${isIPv6(host) ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`,
    async close(signal: AbortSignal): Promise<void> {
      const closed = once(server.close(), 'close')
      while (openRequests > 0 && !signal.aborted) await changes.next(signal)
      server.closeAllConnections()
      await closed
    },
  }
}
