import { fsyncSync } from 'node:fs'
import type { Extension, PGlite } from '@electric-sql/pglite'

const WASI_EIO = 29
const WASI_EINVAL = 28

interface OpenFile {
  readonly nfd: number
  readonly node: { readonly mode: number }
}

interface Runtime {
  readonly FS: { isDir(mode: number): boolean }
  readonly NODEFS: { readonly stream_ops: { fsync?(file: OpenFile): number } }
}

// PGlite's file system ignores fsync, so that a power cut would lose commits.
function addFsync({ FS, NODEFS }: Runtime): void {
  NODEFS.stream_ops.fsync = ({ nfd, node }) => {
    try {
      fsyncSync(nfd)
      return 0
    } catch {
      // Some systems cannot sync a folder, and Postgres expects them to answer EINVAL.
      return FS.isDir(node.mode) ? WASI_EINVAL : WASI_EIO
    }
  }
}

const hostFixes: Extension = {
  name: 'settleq',
  setup: async (_pglite, options) => ({
    emscriptenOpts: {
      ...options,
      preRun: [...options.preRun, addFsync],
      // Postgres's alarms can only ring between queries here, where all they do is keep the process alive.
      instantiateWasm: (imports: { env: object }, done: unknown) =>
        options.instantiateWasm({ ...imports, env: Object.assign(imports.env, { _setitimer_js: () => 0 }) }, done),
    },
  }),
}

/** Starts Postgres on a data folder, which it creates if need be. `onFatal` gets the words that Postgres dies with. */
export async function startPglite(dataDir: string, onFatal: (words: string) => void): Promise<PGlite> {
  const { PGlite } = await import('@electric-sql/pglite')
  const settings = ['wal_sync_method=fsync', 'min_wal_size=32MB', 'log_min_messages=fatal', 'log_line_prefix=']
  return PGlite.create({
    dataDir,
    extensions: { hostFixes },
    startParams: [
      ...PGlite.defaultStartParams.filter((flag) => flag !== '-F'),
      ...settings.flatMap((setting) => ['-c', setting]),
    ],
    onStderr(line) {
      if (/^(FATAL|PANIC):/.test(line)) onFatal(line)
      return true
    },
  })
}
