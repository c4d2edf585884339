import { execFileSync } from 'node:child_process'
import { cpSync, existsSync, mkdtempSync, rmSync, symlinkSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'

/** Commits a copy of the working tree and packs that, so that neither install sees an ignored or stale file. */
export default function pack({ provide }) {
  const scratch = mkdtempSync(join(tmpdir(), 'settleq-install-'))
  const repository = join(scratch, 'repository')
  const run = (cwd, program, ...args) => execFileSync(program, args, { cwd, encoding: 'utf8' })

  const files = run('.', 'git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard').split('\0')
  for (const file of files.filter(existsSync)) cpSync(file, join(repository, file))
  run(repository, 'git', 'init', '--quiet')
  run(repository, 'git', 'add', '--all')
  run(repository, 'git', '-c', 'user.name=test', '-c', 'user.email=test@example.com', 'commit', '-qm', 'Snapshot')

  symlinkSync(resolve('node_modules'), join(repository, 'node_modules'))
  const name = run(repository, 'npm', 'pack', '--pack-destination', scratch).trim().split('\n').at(-1)

  provide('scratch', scratch)
  provide('tarball', join(scratch, name))
  provide('repository', repository)
  return () => rmSync(scratch, { recursive: true, force: true })
}
