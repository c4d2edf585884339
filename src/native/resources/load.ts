import { fileURLToPath } from 'node:url'
import { describeError, summarise } from '../../core/describe-error.ts'
import { ERROR_CODES, type Queue, SettleqError, type Sink } from '../../ports/index.ts'
import { type Declaration, readDeclarations } from './declarations.ts'
import { invalidFile, readText } from './files.ts'
import { isConnectorType } from './registry.ts'
import type { BuildContext } from './resource-type.ts'
import { type Environment, Values } from './values.ts'
import { parseTree, shown } from './yaml-tree.ts'

const LONGEST_FILE = 1_000_000

export interface Resources {
  /** In the order of the file. */
  readonly names: readonly string[]
  get(name: string): unknown
  /** A resource that can be consumed, for `adapter` or `dlq`. */
  queue(name: string): Queue
  /** A resource that can be sent to, for `emit.to` or `pipeTo`. */
  sink(name: string): Sink
  /** Closes the clients and databases that the file describes. */
  close(): Promise<void>
}

/** Builds the queues, topics and clients that a YAML file describes. None of them connects before its first use. */
export async function loadResources(
  path: string | URL,
  { env = process.env }: { env?: Environment } = {},
): Promise<Resources> {
  const file = path instanceof URL ? fileURLToPath(path) : path
  const source = await readText(file)
  if (source.length > LONGEST_FILE) throw invalidFile(file, undefined, `it is longer than ${LONGEST_FILE} characters.`)
  // UTF-16 with no BOM and no accents is valid UTF-8.
  if (source.includes('\0')) throw invalidFile(file, undefined, 'it holds NUL bytes. Save the file as UTF-8.')
  const values = new Values(file, env)
  const declarations = readDeclarations(parseTree(source, file), file, values)
  const built = new Map<string, unknown>()
  const sharedValues = new Map<string, unknown>()
  const closers: (() => unknown)[] = []
  const context: Omit<BuildContext, 'name'> = {
    onClose: (close) => void closers.push(close),
    shared<Value>(key: string, create: () => Value): Value {
      if (!sharedValues.has(key)) sharedValues.set(key, create())
      return sharedValues.get(key) as Value
    },
  }

  async function build(declaration: Declaration, waiting: readonly string[]): Promise<unknown> {
    const { name, line, type } = declaration
    if (built.has(name)) return built.get(name)
    if (waiting.includes(name)) throw invalidFile(file, line, `${shown(name)} is, in the end, its own connector.`)
    const fields: Record<string, unknown> = {}
    for (const [field, { value }] of declaration.fields) {
      const connector = type.fields[field]?.kind === 'connector' && declarations.get(value as string)
      fields[field] = connector ? await build(connector, [...waiting, name]) : value
    }
    try {
      built.set(name, await type.build(fields, { ...context, name }))
    } catch (error) {
      throw buildFailure(file, declaration, error, values)
    }
    return built.get(name)
  }

  async function close(): Promise<void> {
    const last = closers.pop()
    if (!last) return
    try {
      await last()
    } finally {
      await close()
    }
  }

  function get(name: string, ability?: { methods: string[]; to: string }): unknown {
    const declaration = declarations.get(name)
    if (!declaration) {
      const names = [...declarations.keys()].join(', ')
      throw new SettleqError('UNKNOWN_QUEUE', `${file} has no resource "${name}". It has: ${names}.`)
    }
    const resource = built.get(name) as Record<string, unknown> | undefined
    if (!ability) return resource
    // An SDK client has a `send` too.
    const isConnector = isConnectorType(declaration.typeName)
    if (!isConnector && ability.methods.some((method) => typeof resource?.[method] === 'function')) return resource
    throw new SettleqError(
      'UNSUPPORTED',
      `"${name}" is of type ${declaration.typeName}, which cannot be ${ability.to}.`,
    )
  }

  try {
    for (const declaration of declarations.values()) await build(declaration, [])
  } catch (error) {
    // The mistake in the file is the news.
    await close().catch(() => {})
    throw error
  }
  return {
    names: [...declarations.keys()],
    get: (name) => get(name),
    queue: (name) => get(name, { methods: ['receive', 'fetch'], to: 'consumed' }) as Queue,
    sink: (name) => get(name, { methods: ['send'], to: 'sent to' }) as Sink,
    close,
  }
}

/** Says what the builder said, in the file's terms. It keeps no cause, which would hold the value that was refused. */
function buildFailure(
  file: string,
  { name, line, type, fields }: Declaration,
  error: unknown,
  values: Values,
): SettleqError {
  const detail = describeError(error)
  const reason = values.withoutVariables(summarise(detail).replace(/, but is .*/s, '.'))
  // A constructor's complaint starts with its option, such as `retryDelay` for the field `retry_delay_s`.
  const option = /^\w+/.exec(reason)?.[0] ?? ''
  const stem = option.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`)
  const field = [stem, `${stem}_s`].find((candidate) => Object.hasOwn(type.fields, candidate))
  const problem = `${shown(name)} cannot be built: ${field ? field + reason.slice(option.length) : reason}`
  const located = invalidFile(file, fields.get(field ?? '')?.line ?? line, problem)
  return detail.code === ERROR_CODES.MISSING_PACKAGE ? new SettleqError('MISSING_PACKAGE', located.message) : located
}
