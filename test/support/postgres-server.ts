import { execFile, execFileSync } from 'node:child_process'
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { delimiter, join } from 'node:path'
import { promisify } from 'node:util'
import { freePort } from './ports.ts'

const DEBIAN_ROOT = '/usr/lib/postgresql'

function binaryFolder() {
  const debian = existsSync(DEBIAN_ROOT) ? readdirSync(DEBIAN_ROOT).map((major) => join(DEBIAN_ROOT, major, 'bin')) : []
  const folder = [...(process.env.PATH ?? '').split(delimiter), ...debian].find((dir) =>
    existsSync(join(dir, 'initdb')),
  )
  if (!folder) throw new Error('No PostgreSQL server found. Install PostgreSQL 15 or later and put initdb on PATH.')
  return folder
}

// PostgreSQL refuses to run as root.
function unprivilegedUser() {
  if (process.getuid?.() !== 0) return undefined
  const id = (flag) => Number(execFileSync('id', [flag, 'nobody']))
  return { uid: id('-u'), gid: id('-g') }
}

/** A real PostgreSQL server of the caller's own, on loopback, with default durability. */
export async function startPostgres(settings = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'settleq-pg-'))
  const user = unprivilegedUser()
  if (user) chownSync(folder, user.uid, user.gid)
  const run = (program, ...args) =>
    promisify(execFile)(join(binaryFolder(), program), ['-D', join(folder, 'data'), ...args], { cwd: folder, ...user })

  const port = await freePort()
  const options = {
    listen_addresses: '127.0.0.1',
    port,
    unix_socket_directories: '',
    max_connections: 400,
    ...settings,
  }
  const flags = Object.entries(options).map(([name, value]) => `-c ${name}='${value}'`)
  const start = () => run('pg_ctl', '-w', '-l', join(folder, 'log'), '-o', flags.join(' '), 'start')
  const stop = (mode = 'fast') => run('pg_ctl', '-w', '-m', mode, 'stop')

  await run('initdb', '-U', 'postgres', '-A', 'trust', '-E', 'UTF8', '--locale=C', '--no-sync')
  await start()
  return {
    // Hyperdrive's local mode insists on a password, though the server asks for none.
    url: `postgres://postgres:local-password@127.0.0.1:${port}/postgres`,
    port,
    start,
    stop,
    async destroy() {
      if (existsSync(join(folder, 'data', 'postmaster.pid'))) await stop('immediate')
      rmSync(folder, { recursive: true, force: true })
    },
  }
}
