import { invalidOption, isName } from '../core/options.ts'
import { Bench, type ConformanceTarget, NotApplicable } from './conformance/bench.ts'
import { DELIVERY_CASES } from './conformance/delivery.ts'
import { LEASE_CASES } from './conformance/leases.ts'
import { SETTLEMENT_CASES } from './conformance/settlement.ts'

export type { ConformanceTarget }

const CASES = { ...DELIVERY_CASES, ...SETTLEMENT_CASES, ...LEASE_CASES }

export type ConformanceCaseName = keyof typeof CASES

export interface ConformanceOptions {
  /** A new, empty queue for each case. */
  create(): ConformanceTarget | Promise<ConformanceTarget>
  /** The cases that the broker cannot pass, each with the reason. */
  skip?: Partial<Record<ConformanceCaseName, string>>
}

export interface ConformanceCase {
  readonly name: ConformanceCaseName
  /** Rejects if the adapter breaks the rule. `skipped` is the reason why the case does not apply. */
  run(): Promise<{ skipped?: string }>
}

/**
 * What every adapter must do, as cases for any test framework.
 *
 * @example
 * for (const { name, run } of adapterConformance({ create: () => ({ adapter: new MemoryQueue() }) })) {
 *   test(name, async (t) => {
 *     const { skipped } = await run()
 *     if (skipped) t.skip(skipped)
 *   })
 * }
 */
export function adapterConformance({ create, skip = {} }: ConformanceOptions): ConformanceCase[] {
  const names = Object.keys(CASES) as ConformanceCaseName[]
  for (const [name, reason] of Object.entries(skip)) {
    if (!Object.hasOwn(CASES, name)) throw invalidOption('A key of skip', `one of ${names.join(', ')}`, name)
    if (!isName(reason)) throw invalidOption(`skip.${name}`, 'the reason, as text', reason)
  }
  return names.map((name) => ({
    name,
    async run(): ReturnType<ConformanceCase['run']> {
      if (skip[name]) return { skipped: skip[name] }
      const bench = new Bench(await create())
      try {
        await bench.start()
        await CASES[name](bench)
        return {}
      } catch (error) {
        if (error instanceof NotApplicable) return { skipped: error.message }
        throw error
      } finally {
        await bench.close()
      }
    },
  }))
}
