import { randomBytes } from 'node:crypto'
import { lstatSync, readdirSync, readFileSync, statSync } from 'node:fs'
import { mkdir, writeFile } from 'node:fs/promises'
import { basename, dirname, join, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { failWith } from '../../native/resources/files.ts'
import { SettleqError } from '../../ports/index.ts'
import { print } from '../terminal.ts'
import { VERSION } from '../version.ts'
import { nextSteps, type Project } from './next-steps.ts'

export interface InitOptions {
  target: 'worker' | 'node'
  postgres?: boolean
}

const TEMPLATES = fileURLToPath(new URL('../../../templates', import.meta.url))
// With `-events-dlq` it must fit the 63 characters of a queue's name.
const LONGEST_NAME = 50

export async function init(folder: string, { target, postgres }: InitOptions): Promise<void> {
  if (postgres && target === 'node') {
    throw new SettleqError('INVALID_OPTION', '--postgres is for --target worker. On Node, set DATABASE_URL.')
  }
  const kind = target === 'node' ? target : postgres ? 'worker-postgres' : 'worker-d1'
  const project: Project = { folder, kind, name: nameFor(folder), token: randomBytes(16).toString('hex') }
  const files = readLayers(new Set(['common', target, kind]))

  // Wrangler prefers these to the toml file, so the project would run with another's config.
  const rivals = target === 'worker' ? ['wrangler.json', 'wrangler.jsonc'] : []
  const taken = [...files.keys(), ...rivals].filter((file) => lstatSync(join(folder, file), { throwIfNoEntry: false }))
  if (taken.length > 0) {
    throw new SettleqError(
      'INVALID_FILE',
      `Nothing was written, because ${resolve(folder)} already has ${taken.join(', ')}. ` +
        `Name a new folder: settleq init my-app --target ${target}`,
    )
  }

  for (const [file, template] of files) {
    const path = join(folder, file)
    await mkdir(dirname(path), { recursive: true }).catch(failWith('create', dirname(path)))
    const mode = template.includes('local-token') ? 0o600 : 0o666
    await writeFile(path, fill(template, project), { flag: 'wx', mode }).catch(failWith('write', path))
  }
  await print(`Wrote ${[...files.keys()].sort().join(', ')}.\n\n${nextSteps(project)}`)
}

/** A name that npm, Workers and Queues all take. */
function nameFor(folder: string): string {
  const plain = basename(resolve(folder)).normalize('NFD').replace(/\p{M}/gu, '').toLowerCase()
  return (
    plain
      .slice(0, LONGEST_NAME)
      .match(/[a-z0-9]+/g)
      ?.join('-') ?? 'app'
  )
}

/** Each file's text by its path in the project. A file in several layers is their parts joined. */
function readLayers(layers: Iterable<string>): Map<string, string> {
  const files = new Map<string, string>()
  for (const layer of layers) {
    for (const entry of readdirSync(join(TEMPLATES, layer), { recursive: true, encoding: 'utf8' })) {
      const source = join(TEMPLATES, layer, entry)
      if (!statSync(source).isFile()) continue
      // npm leaves some dotfiles out of a package, so the templates spell the dot as an underscore.
      const file = entry.replace(/^_/, '.')
      files.set(file, [files.get(file), readFileSync(source, 'utf8')].filter(Boolean).join('\n'))
    }
  }
  return files
}

function fill(template: string, { name, token }: Project): string {
  return template.replace('settleq-version', `^${VERSION}`).replace('local-token', token).replaceAll('my-app', name)
}
