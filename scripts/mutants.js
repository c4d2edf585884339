// Run by mutants.sh, which names a copy of the project to plant the faults in.
import { spawnSync } from 'node:child_process'
import { readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { startPostgres } from '../test/support/postgres-server.ts'

const NATIVE_MEMORY = 'contract-tests/targets/native-memory.test.ts'

const MUTANTS = [
  {
    fault: 'Invalid is mapped to transient',
    patch: ['examples/activity/errors.ts', 'error instanceof Invalid || ', ''],
    killer: [NATIVE_MEMORY, 'permanent_consumer_error_is_dead_lettered_without_retry'],
  },
  {
    fault: 'an undecodable body is acked and dropped',
    patch: ['src/core/pipeline.ts', 'done(delivery, undecodable as Outcome)', 'done(delivery, HANDLED)'],
    killer: ['contract-tests/targets/worker-memory.test.ts', 'worker_undecodable_message_is_dead_lettered'],
  },
  {
    fault: 'Node acks before the dead letter is stored',
    patch: [
      'src/engine/settler.ts',
      'await this.#deadlines.answer(recorder.record(letters))',
      'recorder.record(letters).catch(() => {})',
    ],
    killer: ['test/engine/runner.test.ts', 'while the store is down nothing is acked'],
  },
  {
    fault: 'the Worker acks before the dead letter is stored',
    patch: ['src/worker/consume.ts', 'marks.set(message, afterOutage(message))', "marks.set(message, 'ack')"],
    killer: ['test/worker/consume.test.ts', 'the store is down too'],
  },
  {
    fault: "the memory queue ignores the consumer's result",
    patch: ['src/memory/queue.ts', "else if ('delayMs' in settlement)", 'else if (false)'],
    killer: [NATIVE_MEMORY, 'a transient failure is retried'],
  },
  {
    fault: 'the token is not checked',
    patch: ['src/http/gate.ts', 'if (token && given && (await timingSafeEqual(token.trim(), given)))', 'if (true)'],
    killer: [NATIVE_MEMORY, 'a wrong or missing token gets 401'],
  },
]

const [copy] = process.argv.slice(2)
const server = process.env.TEST_DATABASE_URL ? undefined : await startPostgres()
// A mutant that loses a message is caught by a wait that runs out, so keep that short.
const env = { TEST_DATABASE_URL: server?.url, CONTRACT_PATIENCE_MS: '10000', ...process.env }
try {
  const patched = MUTANTS.map(({ patch }) => apply(patch))
  const before = runTests(MUTANTS.map(({ killer }) => killer))
  for (const [index, { fault, killer }] of MUTANTS.entries()) {
    const { path, original, mutated } = patched[index]
    if (statusOf(before, killer) !== 'passed') throw new Error(`"${killer[1]}" does not pass even without a fault.`)
    writeFileSync(path, mutated)
    const killed = statusOf(runTests([killer]), killer) === 'failed'
    writeFileSync(path, original)
    console.log(killed ? `killed    ${fault}: by "${killer[1]}"` : `SURVIVED  ${fault}`)
    if (!killed) process.exitCode = 1
  }
} finally {
  await server?.destroy()
}

function apply([file, from, to]) {
  const path = join(copy, file)
  const original = readFileSync(path, 'utf8')
  const parts = original.split(from)
  if (parts.length !== 2) throw new Error(`A patch no longer applies: ${file} must have "${from}" exactly once.`)
  return { path, original, mutated: parts.join(to) }
}

function runTests(killers) {
  const report = join(copy, 'report.json')
  const [files, titles] = [killers.map(([file]) => file), killers.map(([, title]) => title)]
  rmSync(report, { force: true })
  const options = ['--testNamePattern', titles.join('|'), '--reporter', 'json', '--outputFile', report]
  spawnSync('vitest', ['run', ...files, ...options], { cwd: copy, env, stdio: ['ignore', 'ignore', 'inherit'] })
  return JSON.parse(readFileSync(report, 'utf8')).testResults
}

/** The test's own verdict. A file that does not load, or a service that does not start, gives none. */
function statusOf(results, [file, title]) {
  const tests = results.find(({ name }) => name.endsWith(file))?.assertionResults ?? []
  return tests.find((test) => test.title.includes(title))?.status
}
