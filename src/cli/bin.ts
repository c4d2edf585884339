#!/usr/bin/env node
import { CommanderError } from 'commander'
import { SettleqError } from '../ports/errors.ts'
import { createProgram } from './program.ts'
import { ReaderGone, say } from './terminal.ts'

const streams = [process.stdout, process.stderr]
// Each write hears of its own failure; without a listener, a closed pipe would also crash the process.
for (const stream of streams) stream.on('error', () => {})

try {
  await createProgram().parseAsync()
} catch (error) {
  await fail(error)
}

// A user's module may hold connections open, so the process is ended here, once its output is out.
await Promise.all(streams.map((stream) => new Promise((flushed) => stream.write('', flushed))))
process.exit()

async function fail(error: unknown): Promise<void> {
  if (error instanceof ReaderGone || (error instanceof CommanderError && error.exitCode === 0)) return
  const { EXIT, exitCodeFor, reasonOf } = await import('./failure.ts')
  process.exitCode = error instanceof CommanderError ? EXIT.usage : exitCodeFor(error)
  if (error instanceof CommanderError) return
  await say(`error${error instanceof SettleqError ? ` ${error.code}` : ''}: ${reasonOf(error)}`)
}
