import { execFile } from 'node:child_process'
import { mkdtemp, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import { median, type Run, type Scenario } from './harness.ts'

const ROOT = fileURLToPath(new URL('..', import.meta.url))
// The built files, as users run them: stripping types would be most of the start-up.
const BIN = join(ROOT, 'dist/cli/bin.js')

let built: Promise<unknown> | undefined

async function timeNode(...args: string[]): Promise<number> {
  const start = performance.now()
  await promisify(execFile)(process.execPath, args)
  return performance.now() - start
}

async function migrated(run: Run): Promise<string[]> {
  built ??= timeNode(join(ROOT, 'scripts/build.js'))
  await built
  const flags = ['--database', await run.database()]
  await timeNode(BIN, 'migrate', ...flags)
  return flags
}

async function sendRates(run: Run): Promise<Record<string, number>> {
  const folder = await mkdtemp(join(tmpdir(), 'settleq-bench-'))
  run.after(() => rm(folder, { recursive: true }))
  const count = run.quick ? 5_000 : 100_000
  const events = (number: string, padding: number, length: number = count): string[] =>
    Array.from({ length }, (_, n) => `{"topic":"t","payload":{"n":${n},"m":${number},"text":"${'x'.repeat(padding)}"}}`)
  const files: [label: string, events: string[], layout: (events: string[]) => string][] = [
    ['JSON Lines', events('1', 200), (all) => all.join('\n')],
    ['an array', events('1', 200), (all) => `[${all.join(',')}]`],
    ['big integers', events('12345678901234567890', 200), (all) => all.join('\n')],
    ['20 KB bodies', events('1', 20_000, count / 50), (all) => all.join('\n')],
  ]

  const rates: Record<string, number> = {}
  for (const [label, all, layout] of files) {
    const path = join(folder, 'events')
    await writeFile(path, layout(all))
    rates[label] = (all.length * 1_000) / (await timeNode(BIN, 'send', path, ...(await migrated(run))))
  }
  return rates
}

async function startUpTimes(run: Run): Promise<Record<string, number>> {
  const flags = await migrated(run)
  const commands = {
    '(Node alone)': ['--eval', ''],
    '--help': [BIN, '--help'],
    doctor: [BIN, 'doctor', join(ROOT, 'wrangler.toml')],
    'dead list': [BIN, 'dead', 'list', ...flags],
  }
  const times: Record<string, number> = {}
  for (const [label, args] of Object.entries(commands)) {
    const samples: number[] = []
    while (samples.length < 5) samples.push(await timeNode(...args))
    times[label] = median(samples)
  }
  return times
}

export default [
  { name: 'cli send, start-up included', unit: 'events/s', better: 'higher', contenders: { settleq: sendRates } },
  { name: 'cli start-up', unit: 'ms', better: 'lower', contenders: { settleq: startUpTimes } },
] satisfies Scenario[]
