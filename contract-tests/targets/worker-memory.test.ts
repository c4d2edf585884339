import { contract } from '../contract.ts'
import { CLOUDFLARE_LACKS, launchWorker } from '../launch-worker.ts'

contract('worker-memory', {
  info: { runtime: 'worker', queue: 'cloudflare', store: 'memory' },
  lacks: {
    ...CLOUDFLARE_LACKS,
    transactional: 'memory has no transactions',
    production: 'a memory store behind a durable queue runs only with test routes on',
  },
  launch: (variables) => launchWorker('memory', variables),
})
