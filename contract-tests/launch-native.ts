import { spawnNode } from '../test/support/child.ts'

const NODE_ENTRY = new URL('../examples/activity/node.ts', import.meta.url)

/** The reference application in a process of its own. `cleanUp` runs once that has ended, however it did. */
export async function launchNative(variables, cleanUp = () => {}) {
  const child = spawnNode(NODE_ENTRY, { env: { PORT: '0', HOST: '127.0.0.1', SQS_QUEUE: '', ...variables } })
  const ended = child.exited.finally(cleanUp)
  const [, url] = await child.printed(/Listening on (\S+)\n/)
  return {
    url,
    logs: () => `${child.stderr}${child.stdout}`.split('\n'),
    async stop() {
      child.kill('SIGTERM')
      const { code } = await ended
      if (code !== 0) throw new Error(`The service exited with ${code}:\n${child.stderr.slice(-2000)}`)
    },
  }
}
