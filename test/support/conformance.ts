import { adapterConformance } from 'settleq/testing'
import { describe, test } from 'vitest'

/** Enrols an adapter in the conformance suite. Its cases run side by side, each on its own queue. */
export function describeConformance(title, options) {
  describe.concurrent(title, () => {
    for (const { name, run } of adapterConformance(options)) {
      test(name, async (t) => {
        const { skipped } = await run()
        if (skipped) t.skip(skipped)
      })
    }
  })
}
