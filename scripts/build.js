// Also the `prepare` step of an install from git, so it must run on the oldest supported Node.
import { spawnSync } from 'node:child_process'
import { chmodSync, rmSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import './generate.js'

const root = new URL('..', import.meta.url)
const tsc = fileURLToPath(new URL('bin/tsc', import.meta.resolve('typescript/package.json')))

rmSync(new URL('dist', root), { recursive: true, force: true })
for (const project of ['shared', 'worker', 'node']) {
  const { status } = spawnSync(process.execPath, [tsc, '-p', `tsconfig.${project}.json`], {
    cwd: root,
    stdio: 'inherit',
  })
  if (status !== 0) process.exit(1)
}
chmodSync(new URL('dist/cli/bin.js', root), 0o755)
