import { invalidFile } from './files.ts'
import type { ResourceField } from './resource-type.ts'
import type { Tree } from './yaml-tree.ts'

const VARIABLE = /\$\$\{|\$\{(?:([A-Za-z_]\w*)(?::-([^{}]*))?\})?/g
const NUMBER = /^\d+(?:\.\d+)?$/
// Hiding a value such as `1` would only garble the sentence around it.
const SHORTEST_SECRET = 4

export type Environment = Readonly<Record<string, string | undefined>>

/** Reads a file's values. Variables are filled in after parsing, so that none can change the file's structure. */
export class Values {
  readonly #file: string
  readonly #env: Environment
  readonly #used = new Map<string, string>()

  constructor(file: string, env: Environment) {
    this.#file = file
    this.#env = env
  }

  /** An empty value counts as left out. */
  field(name: string, tree: Tree, kind: ResourceField['kind']): unknown {
    const wrong = (expected: string): Error => invalidFile(this.#file, tree.line, `${name} must be ${expected}.`)
    const text = tree.kind === 'scalar' ? this.#text(tree) : undefined
    if (text === '') return undefined
    if (kind === 'list' || kind === 'mapping') {
      if (tree.kind !== kind) throw wrong(`a ${kind}`)
      return this.#plain(tree)
    }
    if (text === undefined) throw wrong(`a single value, not a ${tree.kind}`)
    if (kind === 'number') {
      if (!NUMBER.test(text.trim())) throw wrong('a number from 0, such as 5 or 0.5')
      return Number(text)
    }
    if (kind === 'boolean') {
      if (!/^(?:true|false)$/i.test(text)) throw wrong('true or false')
      return text.toLowerCase() === 'true'
    }
    return text
  }

  /** For an error's text: any variable may be a secret. */
  withoutVariables(text: string): string {
    const used = [...this.#used].filter(([value]) => value.length >= SHORTEST_SECRET)
    used.sort(([a], [b]) => b.length - a.length)
    return used.reduce((safe, [value, name]) => safe.replaceAll(value, () => `\${${name}}`), text)
  }

  #plain(tree: Tree): unknown {
    if (tree.kind === 'list') return tree.items.map((item) => this.#plain(item))
    if (tree.kind === 'mapping') {
      const entries = [...tree.entries].map(([name, value]) => [name, this.#plain(value)])
      return Object.fromEntries(entries.filter(([, value]) => value !== undefined))
    }
    // `007` and `1.10` are text: as numbers they would lose a digit.
    const isExact = typeof tree.value === 'boolean' || (typeof tree.value === 'number' && `${tree.value}` === tree.text)
    return isExact ? tree.value : this.#text(tree) || undefined
  }

  #text({ text, value, line }: Extract<Tree, { kind: 'scalar' }>): string {
    if (value === null) return ''
    return text.replace(VARIABLE, (whole, name: string | undefined, fallback: string | undefined) => {
      if (whole === '$${') return '${'
      if (!name) {
        throw invalidFile(this.#file, line, `a variable is \${NAME} or \${NAME:-default}. For a plain \${, write $\${.`)
      }
      const found = (Object.hasOwn(this.#env, name) && this.#env[name]) || fallback
      if (found) this.#used.set(found, name)
      if (found !== undefined) return found
      throw invalidFile(this.#file, line, `the variable ${name} is empty or not set. Set it, or write \${${name}:-}.`)
    })
  }
}
