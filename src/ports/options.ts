import type { AnyConsumer, RetryOptions } from './consumer.ts'
import type { Codec } from './message.ts'
import type { Hooks } from './observer.ts'
import type { Duration } from './time.ts'

export interface HttpOptions {
  /** By default from `TEST_ROUTES=on` or `ADMIN_ROUTES=on`, and else off. */
  routes?: 'test' | 'admin' | 'off'
  /** By default `ADMIN_TOKEN`. With no token nobody gets in. */
  token?: string
  /** A prefix for every route, such as `'/queue'`. */
  basePath?: string
}

export interface BreakerOptions {
  /** How many different messages must fail transiently, with no success between, before it opens. Default 5. */
  threshold?: number
  /** The wait before the first probe. It doubles after each that fails. Default `'1s'`. */
  cooldown?: Duration
  /** The longest wait between probes. Default `'30s'`. */
  maxCooldown?: Duration
}

/** At most `limit` handlers start in any span of `per`. */
export interface RateLimitOptions {
  limit: number
  per: Duration
}

export interface FlowOptions {
  /** Handlers that run at once for a queue. Default 16. */
  concurrency?: number
  /** Stop pulling while everything fails transiently. Node only. */
  breaker?: boolean | BreakerOptions
  /** Per process. Node only. */
  rateLimit?: RateLimitOptions
}

/** What an entry of `queues` takes on every runtime. */
export interface QueueOptions<Deps> extends FlowOptions {
  consumers?: readonly AnyConsumer<NoInfer<Deps>>[]
  codec?: Codec
  /** `'ack'` drops events that no consumer takes, rather than retry and record them. */
  unroutable?: 'retry' | 'ack'
  /** Refuse to start unless the queue keeps order by key. */
  ordered?: boolean
}

/** What `createWorker` and `createService` both take. */
export interface ApplicationOptions<Deps> extends Hooks, FlowOptions {
  consumers?: readonly AnyConsumer<NoInfer<Deps>>[]
  deps?: Deps
  /** The default for every consumer. */
  retry?: RetryOptions
  http?: HttpOptions
}
