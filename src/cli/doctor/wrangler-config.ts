import { existsSync } from 'node:fs'
import { type ParseError, parse as parseJsonc, printParseErrorCode } from 'jsonc-parser'
import { parse as parseToml, type TomlError } from 'smol-toml'
import * as v from 'valibot'
import { isRecord } from '../../core/options.ts'
import { invalidFile, readText } from '../../native/resources/files.ts'

const listOf = <Entries extends v.ObjectEntries>(entries: Entries) => v.optional(v.array(v.object(entries)), [])

// What doctor reads. Wrangler passes none of it down from the top level to a named environment.
const Environment = v.object({
  vars: v.optional(v.record(v.string(), v.unknown()), {}),
  queues: v.optional(
    v.object({
      producers: listOf({ binding: v.string(), queue: v.string() }),
      consumers: listOf({
        queue: v.string(),
        dead_letter_queue: v.optional(v.string()),
        max_retries: v.optional(v.number()),
      }),
    }),
    {},
  ),
  hyperdrive: listOf({ binding: v.string() }),
  d1_databases: listOf({ binding: v.string() }),
})

const Inherited = v.object({ main: v.optional(v.string()) })

export type WranglerConfig = v.InferOutput<typeof Environment> &
  v.InferOutput<typeof Inherited> & { readonly path: string; readonly environments: readonly string[] }

/** The file that wrangler itself would pick in this folder. */
export function findWranglerConfig(): string | undefined {
  return ['wrangler.json', 'wrangler.jsonc', 'wrangler.toml'].find((name) => existsSync(name))
}

export async function readWranglerConfig(path: string, environment: string | undefined): Promise<WranglerConfig> {
  const text = await readText(path)
  const top = /\.jsonc?$/i.test(path) ? fromJsonc(path, text) : fromToml(path, text)
  if (!isRecord(top)) throw invalidFile(path, undefined, 'this is not a wrangler config.')
  const named = isRecord(top.env) ? top.env : {}
  const environments = Object.keys(named)
  const chosen = environment === undefined ? top : named[environment]
  if (!isRecord(chosen)) {
    throw invalidFile(
      path,
      undefined,
      `no environment is called "${environment}". It has: ${environments.join(', ') || 'none'}.`,
    )
  }
  return { path, environments, ...read(path, Inherited, { ...top, ...chosen }), ...read(path, Environment, chosen) }
}

function read<Schema extends v.GenericSchema>(path: string, schema: Schema, value: unknown): v.InferOutput<Schema> {
  const result = v.safeParse(schema, value)
  if (result.success) return result.output
  throw invalidFile(path, undefined, `${v.getDotPath(result.issues[0])}: ${result.issues[0].message}.`)
}

function fromToml(path: string, text: string): unknown {
  try {
    return parseToml(text)
  } catch (error) {
    const { line, message } = error as TomlError
    // The lines after the first quote the file, which may hold a password.
    throw invalidFile(path, line, `${message.split('\n')[0]}.`)
  }
}

function fromJsonc(path: string, text: string): unknown {
  const errors: ParseError[] = []
  const value: unknown = parseJsonc(text, errors, { allowTrailingComma: true })
  if (!errors[0]) return value
  const line = text.slice(0, errors[0].offset).split(/\r\n?|\n/).length
  throw invalidFile(path, line, `this is not valid JSON (${printParseErrorCode(errors[0].error)}).`)
}
