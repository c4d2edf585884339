// npm run bench -- [name prefix…] [--quick] [--rounds 3] [--only contender] [--list]
import { readdirSync } from 'node:fs'
import { parseArgs } from 'node:util'
import { runScenario, type Scenario, stopServer } from './harness.ts'

const { values, positionals: prefixes } = parseArgs({
  allowPositionals: true,
  options: {
    quick: { type: 'boolean', default: false },
    rounds: { type: 'string', default: '3' },
    only: { type: 'string', default: '' },
    list: { type: 'boolean', default: false },
  },
})

const scenarios: Scenario[] = []
for (const file of readdirSync(import.meta.dirname).filter((name) => name.endsWith('.bench.ts'))) {
  scenarios.push(...(await import(`./${file}`)).default)
}
const unknown = prefixes.find((prefix) => !scenarios.some(({ name }) => name.startsWith(prefix)))
const chosen = scenarios.filter(({ name }) => prefixes.length === 0 || prefixes.some((each) => name.startsWith(each)))

if (unknown !== undefined) {
  console.error(`No scenario starts with "${unknown}". See them with --list.`)
  process.exitCode = 2
} else if (values.list) console.log(chosen.map(({ name }) => name).join('\n'))
else {
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => stopServer().finally(() => process.exit(130)))
  process.once('uncaughtException', (error) => {
    console.error(error)
    void stopServer().finally(() => process.exit(1))
  })
  try {
    for (const scenario of chosen) {
      console.log(`${(await runScenario(scenario, { ...values, rounds: Number(values.rounds) })).join('\n')}\n`)
    }
  } finally {
    await stopServer()
  }
}
