import { randomInt } from 'node:crypto'
import { parseArgs } from 'node:util'
import { runChaos } from './run.ts'

const defaults = { seed: randomInt(1, 1e9), messages: 200_000, faults: 50 }
const { values } = parseArgs({
  options: { seed: { type: 'string' }, messages: { type: 'string' }, faults: { type: 'string' } },
})
const size = { ...defaults }
for (const name of ['seed', 'messages', 'faults'] as const) {
  size[name] = Number(values[name] ?? defaults[name])
  if (!Number.isSafeInteger(size[name]) || size[name] < 1) throw new Error(`--${name} must be an integer from 1.`)
}

console.log(`npm run chaos -- --seed ${size.seed} --messages ${size.messages} --faults ${size.faults}`)
const { violations, ...figures } = await runChaos(size, console.log)
console.log(figures)
for (const violation of violations.slice(0, 50)) console.error(violation)
console.log(`${violations.length} violations`)
process.exitCode = violations.length === 0 ? 0 : 1
