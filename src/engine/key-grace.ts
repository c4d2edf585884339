import type { Delivery } from '../core/delivery.ts'
import type { Cancel, Clock } from '../ports/index.ts'

const GRACE_MS = 30_000

/** Whether the delivery timed out with its handler still running, so that its key is not yet safe to pass on. */
export function needsGrace(delivery: Delivery): boolean {
  return delivery.key !== undefined && delivery.lingering !== undefined
}

/** Calls back once the handler has really ended, or after the grace period. */
export function afterGrace(clock: Clock, delivery: Delivery, callback: () => void): Cancel {
  let waiting = true
  const cancel = (): void => {
    waiting = false
    cancelTimer()
  }
  const end = (): void => {
    if (!waiting) return
    cancel()
    callback()
  }
  const cancelTimer = clock.after(GRACE_MS, end)
  void delivery.lingering?.then(end)
  return cancel
}
