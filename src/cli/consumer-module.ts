import { access } from 'node:fs/promises'
import { pathToFileURL } from 'node:url'
import { describeError } from '../core/describe-error.ts'
import { isRecord } from '../core/options.ts'
import type { ServiceOptions } from '../native/index.ts'
import { failWith, invalidFile } from '../native/resources/files.ts'
import type { AnyConsumer } from '../ports/index.ts'
import { reasonOf } from './failure.ts'

export interface ConsumerModule {
  readonly consumers: readonly AnyConsumer<unknown>[]
  /** The value, or a function that gives it. */
  readonly deps: unknown
  readonly options: ServiceOptions<unknown>
}

/** Consumers are found in any export, on their own or in a list. */
export async function loadConsumerModule(path: string): Promise<ConsumerModule> {
  await access(path).catch(failWith('read', path))
  const namespace: Record<string, unknown> = await import(pathToFileURL(path).href).catch((error) => {
    throw invalidFile(path, undefined, `it cannot be loaded. ${whyNot(error)}`)
  })
  // What a CommonJS module exports arrives as the default.
  const exported = { ...(isRecord(namespace.default) && namespace.default), ...namespace }
  const options: ServiceOptions<unknown> = isRecord(exported.options) ? exported.options : {}
  const consumers = [...new Set([...Object.values(exported), options.consumers].flat().filter(isConsumer))]
  if (consumers.length === 0) {
    throw invalidFile(path, undefined, 'it exports no consumer. Export what defineConsumer returns, or a list of them.')
  }
  return { consumers, deps: exported.deps ?? options.deps, options }
}

// Loose on purpose: a consumer with a field missing must be refused by name, not left out.
function isConsumer(value: unknown): value is AnyConsumer<unknown> {
  return isRecord(value) && 'topic' in value && ('handle' in value || 'name' in value)
}

function whyNot(error: unknown): string {
  const { code, stack } = describeError(error)
  if (code === 'ERR_UNKNOWN_FILE_EXTENSION') return 'TypeScript needs Node 22.18 or later. Or compile it first.'
  return code ? reasonOf(error) : (stack?.replace(/\n.*node:internal.*/g, '') ?? reasonOf(error))
}
