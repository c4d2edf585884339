import type { ErrorContext, Hooks, Observation, Observer } from '../ports/index.ts'
import { consoleLogger, log, loggable } from './logging.ts'
import { invalidOption } from './options.ts'

export interface Observers {
  readonly observer: Observer
  /** Resolves once every promise that a hook returned has settled. */
  idle(): Promise<void>
}

/** Fans observations out to the logger, the hooks and `metrics`. None of them can change a message's fate. */
export function createObservers(hooks: Hooks, metrics?: Observer): Observers {
  const { logger = consoleLogger, onError, onDeadLetter } = hooks
  if (typeof logger?.warn !== 'function' || typeof logger.error !== 'function') {
    throw invalidOption('logger', 'an object with info, warn and error', logger)
  }
  const pending = new Set<Promise<unknown>>()

  function guard(call: () => unknown, onFailure: (error: unknown) => void): void {
    try {
      const result = call()
      if (!isThenable(result)) return
      const settled: Promise<unknown> = Promise.resolve(result)
        .catch(onFailure)
        .finally(() => pending.delete(settled))
      pending.add(settled)
    } catch (error) {
      onFailure(error)
    }
  }

  // A logger that fails leaves nowhere to say so.
  const write = (call: () => unknown): void => guard(call, () => {})
  const callHook = (name: string, call: () => unknown): void =>
    guard(call, (error) => write(() => logger.error({ error: loggable(error) }, `${name} failed`)))

  return {
    observer(seen: Observation): void {
      metrics?.(seen)
      if (seen.type === 'ran' || seen.type === 'postponed') return
      write(() => log(logger, seen))
      if (onError && 'error' in seen) callHook('onError', () => onError(seen.error, contextOf(seen)))
      if (onDeadLetter && seen.type === 'dead-letter') callHook('onDeadLetter', () => onDeadLetter({ ...seen.letter }))
    },
    async idle(): Promise<void> {
      while (pending.size > 0) await Promise.all(pending)
    },
  }
}

export function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | undefined)?.then === 'function'
}

function contextOf(seen: Extract<Observation, { error: unknown }>): ErrorContext {
  if (seen.type === 'fault') return { operation: seen.operation, queue: seen.queue }
  if (seen.type === 'retry') {
    const { queue, messageId, topic, eventId } = seen.subject
    return { operation: 'handle', queue, messageId, topic, eventId }
  }
  const { queue, message_id, topic, event_id } = seen.letter
  return { operation: 'handle', queue, messageId: message_id, topic, eventId: event_id ?? undefined }
}
