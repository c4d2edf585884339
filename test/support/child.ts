import { spawn } from 'node:child_process'
import { EventEmitter, once } from 'node:events'
import { fileURLToPath } from 'node:url'

const FROM_SOURCE = new URL('../../scripts/from-source.js', import.meta.url).href

interface SpawnOptions {
  args?: string[]
  env?: object
  cwd?: string
}

/** Runs a script in a real Node process, with `settleq` resolved to the source. */
export function spawnNode(script, { args = [], env = {}, cwd }: SpawnOptions = {}) {
  const path = script instanceof URL ? fileURLToPath(script) : script
  const child = spawn(process.execPath, ['--import', FROM_SOURCE, path, ...args], {
    cwd,
    env: { ...process.env, ...env },
  })
  const changes = new EventEmitter().setMaxListeners(0)
  const run = {
    process: child,
    stdout: '',
    stderr: '',
    closed: false,
    exited: once(child, 'close').then(([code, signal]) => {
      run.closed = true
      changes.emit('change')
      return { code, signal }
    }),
    /** Resolves with the match once either stream has printed it; rejects if the process ends first. */
    async printed(pattern) {
      for (;;) {
        const match = run.stdout.match(pattern) ?? run.stderr.match(pattern)
        if (match) return match
        if (run.closed) throw new Error(`Ended without printing ${pattern}:\n${run.stdout}\n${run.stderr}`)
        await once(changes, 'change')
      }
    },
    kill(signal: NodeJS.Signals = 'SIGKILL') {
      child.kill(signal)
      return run.exited
    },
  }
  for (const stream of ['stdout', 'stderr']) {
    child[stream].setEncoding('utf8').on('data', (text) => {
      run[stream] += text
      changes.emit('change')
    })
  }
  return run
}
