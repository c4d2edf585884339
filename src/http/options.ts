import type { Context } from 'hono'
import type { Application } from '../core/application.ts'
import type { ReplayTo } from '../core/triage/resend.ts'
import type { BatchAdapter, Database } from '../ports/index.ts'
import type { Metrics } from './metrics.ts'
import type { HttpSettings } from './settings.ts'

export type AppQueue = Pick<BatchAdapter, 'name' | 'kind' | 'depth'>

export interface AppOptions {
  readonly http: HttpSettings
  readonly runtime: string
  /** Absent where dead letters go to a broker's queue. */
  readonly database?: Database
  readonly queues: readonly AppQueue[]
  readonly application: Pick<Application, 'targetFor' | 'observer'>
  readonly metrics?: Metrics
  /** Why the consumer is stuck, or nothing. Anyone can read it. */
  readonly health?: () => string | undefined
  /** By default a letter goes back to the application's queue of its name. */
  readonly replayTo?: ReplayTo
}

export type AppEnv = { Bindings: AppOptions }
export type AppContext = Context<AppEnv>
