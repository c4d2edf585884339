import { fileURLToPath } from 'node:url'
import { defineConfig } from 'vitest/config'

const source = fileURLToPath(new URL('src', import.meta.url))

export default defineConfig({
  resolve: { alias: [{ find: /^settleq(\/\w+)?$/, replacement: `${source}$1/index.ts` }] },
  test: {
    include: ['test/**/*.test.ts', 'contract-tests/**/*.test.ts', 'examples/**/*.test.ts'],
    globalSetup: ['test/support/global-setup.ts'],
    testTimeout: 90_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 60_000, interval: 25 } },
    env: { WRANGLER_SEND_METRICS: 'false', CLOUDFLARE_CF_FETCH_ENABLED: 'false', AWS_EC2_METADATA_DISABLED: 'true' },
  },
})
