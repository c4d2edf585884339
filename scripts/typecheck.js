// Checks every tsconfig project of the library and the examples, and reports all that fail.
import { spawnSync } from 'node:child_process'
import { globSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import './generate.js'

const cwd = fileURLToPath(new URL('..', import.meta.url))
const projects = globSync('{,examples/,examples/*/,bench/,chaos/}tsconfig*.json', { cwd })

for (const project of projects.filter((name) => name !== 'tsconfig.base.json').sort()) {
  const { status } = spawnSync('node_modules/.bin/tsc', ['-p', project, '--noEmit'], { cwd, stdio: 'inherit' })
  console.log(`${status === 0 ? 'ok    ' : 'FAILED'} ${project}`)
  if (status !== 0) process.exitCode = 1
}
