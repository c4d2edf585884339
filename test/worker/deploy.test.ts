import { mkdtempSync, readFileSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { gzipSync } from 'node:zlib'
import { parse } from 'smol-toml'
import { describe, expect, onTestFinished, test } from 'vitest'
import { DEFAULT_POLICY } from '../../src/core/policy.ts'
import { spawnNode } from '../support/child.ts'

const FOURTEEN_DAYS = 14 * 86_400

/** What `wrangler deploy --dry-run` would upload: its size, and the source files that have code in it. */
async function bundle(config, ...entry) {
  const folder = mkdtempSync(join(tmpdir(), 'settleq-bundle-'))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  const metafile = join(folder, 'meta.json')
  const args = ['deploy', ...entry, '--dry-run', '--config', config, '--outdir', folder, '--metafile', metafile]
  const run = spawnNode('node_modules/wrangler/bin/wrangler.js', { args, env: { WRANGLER_HIDE_BANNER: 'true' } })
  expect((await run.exited).code, run.stderr).toBe(0)
  const outputs = Object.entries(JSON.parse(readFileSync(metafile, 'utf8')).outputs)
  const [path, { inputs }] = outputs.find(([name]) => name.endsWith('.js'))
  const sources = Object.keys(inputs).filter((name) => inputs[name].bytesInOutput > 0)
  return { kib: gzipSync(readFileSync(path)).length / 1_024, sources: sources.join('\n') }
}

describe.each([
  ['wrangler.toml', undefined],
  ['wrangler.stage2.toml', 'on'],
])('%s', (file, testRoutes) => {
  const { queues, vars } = parse(readFileSync(file, 'utf8'))
  const [name, dlq] = [vars.QUEUE_NAME, `${vars.QUEUE_NAME}-dlq`]
  const consumerOf = (queue) => queues.consumers.find((consumer) => consumer.queue === queue)

  test('deploys in under 160 KiB gzipped, with the dashboard and without PGlite', async () => {
    const { kib, sources } = await bundle(file)
    expect(kib).toBeLessThan(160)
    expect(sources).toMatch(/dashboard/)
    expect(sources).not.toMatch(/pglite|aws-sdk/)
  })

  test('binds the queue and its DLQ, and has retries to spare beyond the policy', () => {
    expect(queues.producers).toMatchObject([
      { binding: 'EVENTS', queue: name },
      { binding: 'EVENTS_DLQ', queue: dlq },
    ])
    expect(consumerOf(name).dead_letter_queue).toBe(dlq)
    expect(consumerOf(name).max_retries + 1).toBeGreaterThan(DEFAULT_POLICY.maxAttempts)
    expect(vars.TEST_ROUTES).toBe(testRoutes)
  })

  test("the DLQ's retries outlast its retention", () => {
    const { max_retries, retry_delay } = consumerOf(dlq)
    expect(max_retries).toBe(100)
    expect(max_retries * retry_delay).toBeGreaterThan(FOURTEEN_DAYS)
  })
})

test('a Worker that only produces carries neither Hono, the driver nor PGlite', async () => {
  const { kib, sources } = await bundle('wrangler.toml', 'test/worker/fixtures/producer-only.ts')
  expect(sources).toMatch(/create-producer/)
  expect(sources).not.toMatch(/hono|postgres|pglite|valibot|dashboard/)
  expect(kib).toBeLessThan(30)
})
