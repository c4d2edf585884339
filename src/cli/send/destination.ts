import type { Target } from '../../core/producer.ts'
import type { Injected } from '../../http/api.ts'
import { SettleqError, type Sink } from '../../ports/index.ts'
import { type Api, ApiRefusal, withApi } from '../api.ts'
import { type CodecName, codecFor } from '../codec.ts'
import { withOutcome } from '../failure.ts'
import { DEFAULT_QUEUE, databaseSpec, type PlaceOptions, serviceUrl } from '../place.ts'

export interface DestinationOptions extends PlaceOptions {
  queue?: string
  codec?: CodecName
  delay?: string
  unique?: boolean
}

/** Runs the work with the service, resource or database queue that the options name, then closes it. */
export async function withDestination<Result>(
  options: DestinationOptions,
  work: (target: Target) => Promise<Result>,
): Promise<Result> {
  const { queue = DEFAULT_QUEUE, codec } = options
  if (serviceUrl(options)) {
    if (codec) throw new SettleqError('INVALID_OPTION', '--codec cannot be used with --url: a service has its own.')
    return withApi(options, async (api) => {
      // Found out later, a service that is not there would leave the first batch in doubt.
      await api.tryTestRoutes().catch((error) => {
        throw withOutcome(error, 'Nothing was sent.')
      })
      return work({ name: options.queue ?? api.place, kind: 'http', codec: codecFor(), sink: httpSink(api, options) })
    })
  }
  if (options.resources) {
    const resources = await (await import('../resources.ts')).openResources(options.resources)
    try {
      return await work(resources.target(options.queue, codec))
    } finally {
      await resources.close()
    }
  }
  const database = await (await import('../database.ts')).openExisting(databaseSpec(options))
  try {
    return await work({ name: queue, kind: database.kind, codec: codecFor(codec), sink: database.queue(queue) })
  } finally {
    await database.close()
  }
}

function httpSink(api: Api, { queue, delay, unique }: DestinationOptions): Sink {
  return {
    supports: { unique: true },
    async send(messages) {
      try {
        const events = `[${messages.map(({ body }) => body).join(',')}]`
        const { event_ids, duplicates = [] } = await api.post<Injected>('inject-event', events, {
          queue,
          delay,
          unique,
        })
        // Only their number is reported, so it does not matter which they were.
        return event_ids.map((_, index) => ({ ok: true, duplicate: index < duplicates.length }))
      } catch (error) {
        if (!(error instanceof ApiRefusal && error.failed)) throw error
        const failed = new Set(error.failed.map(({ index }) => index))
        return messages.map((_, index) => (failed.has(index) ? { ok: false, error } : { ok: true }))
      }
    },
  }
}
