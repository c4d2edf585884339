import { defineConfig } from 'vitest/config'

// No alias here: `settleq` must be what was installed.
export default defineConfig({
  test: {
    include: ['test/install/*.install.ts'],
    globalSetup: ['test/support/global-setup.ts', 'test/install/pack.ts'],
    fileParallelism: false,
    testTimeout: 600_000,
    hookTimeout: 600_000,
    expect: { poll: { timeout: 90_000, interval: 250 } },
  },
})
