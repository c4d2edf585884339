import { type Clock, SettleqError } from '../ports/index.ts'

// Far beyond any built-in adapter's own time limit: this is for one that has none.
const LONGEST_ANSWER_MS = 60_000

/** Rejects if the call is never answered. After `forget` aborts, it keeps no timer and waits for as long as it takes. */
export function answered<Result>(call: Promise<Result>, clock: Clock, forget: AbortSignal): Promise<Result> {
  if (forget.aborted) return call
  return new Promise((resolve, reject) => {
    const cancel = clock.after(LONGEST_ANSWER_MS, () => {
      end()
      reject(new SettleqError('TIMEOUT', `There was no answer within ${LONGEST_ANSWER_MS} ms.`))
    })
    const end = (): void => {
      cancel()
      forget.removeEventListener('abort', end)
    }
    forget.addEventListener('abort', end)
    Promise.resolve(call).then(resolve, reject).finally(end)
  })
}
