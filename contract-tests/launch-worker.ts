import { startWorker } from '../test/support/workerd.ts'

export const CLOUDFLARE_LACKS = {
  order: 'Cloudflare Queues promises no order',
  unique: 'Cloudflare Queues cannot tell what is waiting',
  transactionalSend: 'Cloudflare Queues cannot join a transaction',
  breaker: 'a Worker cannot stop Cloudflare from delivering',
  rateLimit: 'a Worker has no process to limit',
}

/** The reference Worker in workerd, from the staging file if test routes are on and else from the production file. */
export function launchWorker(store, { TEST_ROUTES, ADMIN_TOKEN, ...vars }) {
  const config = TEST_ROUTES === 'on' ? 'wrangler.stage2.toml' : 'wrangler.toml'
  return startWorker({ config, store, vars: { ...vars, ...(ADMIN_TOKEN && { ADMIN_TOKEN }) }, batchTimeout: 0 })
}
