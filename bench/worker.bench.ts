// Batches of 100 in workerd: settleq with its defaults, beside a bare handler at the same concurrency.
import { startWorker } from '../test/support/workerd.ts'
import type { Run, Scenario } from './harness.ts'

function scenario(name: string, target: string, waitMs: number, fullBatches: number): Scenario {
  const contender = (queue: string) =>
    async function msPerBatch({ quick, after }: Run): Promise<number> {
      const worker = await startWorker({ config: 'bench/worker/wrangler.toml' })
      after(worker.stop)
      const batches = quick ? Math.ceil(fullBatches / 5) : fullBatches
      async function deliver(): Promise<void> {
        const { acks, sent } = await worker.call('/', { queue, waitMs, batches })
        if (acks !== sent) throw new Error(`${queue} acked ${acks} of ${sent}:\n${worker.logs().join('\n')}`)
      }
      // Once to warm up. Then it is timed from outside, as a Worker's own clock stands still while it computes.
      await deliver()
      const start = performance.now()
      await deliver()
      return (performance.now() - start) / batches
    }
  const contenders = { settleq: contender('settleq'), 'bare handler': contender('bare') }
  return { name, unit: 'ms a batch', better: 'lower', target, contenders }
}

export default [
  scenario('worker: no-op handlers', 'at most 2 ms above the bare handler', 0, 500),
  scenario('worker: 20 ms handlers', 'within 10% of the bare handler', 20, 8),
]
