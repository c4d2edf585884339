import type { FlowOptions } from '../ports/index.ts'
import type { AdmissionOptions } from './admission.ts'
import { breakerPolicy } from './breaker.ts'
import { Isolation } from './isolation.ts'
import { RateLimit } from './rate-limit.ts'

type Flow = Pick<AdmissionOptions, 'breaker' | 'rateLimit'> & { readonly isolation: Isolation }

/** Checks the flow options, and gives each queue its own or those that it shares with the rest of the application. */
export function flowControl(application: FlowOptions): (entry: FlowOptions) => Flow {
  const isolation = new Isolation()
  const sharedLimit = application.rateLimit && new RateLimit(application.rateLimit)
  return (entry) => ({
    isolation,
    breaker: breakerPolicy(entry.breaker ?? application.breaker),
    rateLimit: entry.rateLimit ? new RateLimit(entry.rateLimit) : sharedLimit,
  })
}
