import { systemClock, within } from '../core/clock.ts'

// Cloudflare ends an invocation after 15 minutes, and its marks may be lost with it. After the handlers come
// at most four steps: the DLQ send, the direct write, the hooks, and closing the database.
export const HANDLERS_MS = 13 * 60_000
const STEP_MS = 25_000

/** Rejects if the step takes too long. The step itself may still succeed, so it must be safe to repeat. */
export function inTime<Result>(step: Promise<Result>): Promise<Result> {
  return within(systemClock, STEP_MS, step)
}
