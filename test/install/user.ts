import { execFile, spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, writeFileSync } from 'node:fs'
import { delimiter, dirname, join } from 'node:path'
import { promisify } from 'node:util'
import { expect, inject, onTestFinished } from 'vitest'

/** Someone with a shell in a folder outside the checkout, and with this major version of Node. */
export function user(major, folder = mkdtempSync(join(inject('scratch'), 'app-'))) {
  const inherited = Object.entries(process.env).filter(
    ([name]) =>
      !/^(npm_(package|lifecycle|config_(local_)?prefix)|NODE_(ENV|PATH)$|VITEST|DATABASE_URL$|SETTLEQ)/.test(name),
  )
  const path = process.env.PATH.split(delimiter).filter((entry) => !entry.includes('node_modules'))
  const base = {
    ...Object.fromEntries(inherited),
    PATH: [dirname(process.env[`NODE_${major}`]), ...path].join(delimiter),
    npm_config_audit: 'false',
    npm_config_prefer_offline: 'true',
    WRANGLER_HIDE_BANNER: 'true',
  }

  return {
    folder,
    write: (name, text) => writeFileSync(join(folder, name), text),

    /** Resolves with what the command printed, and rejects unless it succeeds. */
    async run(command, env) {
      const options = { cwd: folder, env: { ...base, ...env } }
      const { stdout } = await promisify(execFile)('sh', ['-c', command], options).catch((error) => {
        throw new Error(`${error.message}\n${error.stdout}`)
      })
      return stdout
    },

    /** Starts a server, and resolves once it is healthy. `stop` is Ctrl-C, and resolves with the exit code. */
    async serve(command, url, env) {
      const child = spawn('sh', ['-c', `exec ${command}`], { cwd: folder, env: { ...base, ...env }, detached: true })
      const closed = once(child, 'close').then(([code]) => code)
      const server = {
        output: '',
        stop() {
          if (child.exitCode === null && child.signalCode === null) process.kill(-child.pid, 'SIGINT')
          return closed
        },
      }
      for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (server.output += text))
      onTestFinished(() => server.stop())
      await expect
        .poll(() =>
          fetch(`${url}/healthz`).then(
            ({ status }) => status,
            () => server.output,
          ),
        )
        .toBe(200)
      return server
    },
  }
}

/** A new project with settleq installed from `source`. */
export async function install(major, source = inject('tarball')) {
  const someone = user(major)
  someone.write('package.json', '{ "private": true, "type": "module" }')
  await someone.run(`npm install '${source}'`)
  return someone
}

export async function deadErrors(someone, flags = '', env = {}) {
  const { dead_letters } = JSON.parse(await someone.run(`npx settleq dead list --json ${flags}`, env))
  return dead_letters.map(({ error }) => error)
}
