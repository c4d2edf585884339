import { invalidOption } from '../core/options.ts'
import { SettleqError } from '../ports/index.ts'
import { sqlState } from './errors.ts'
import type { Executor } from './executor.ts'
import { MIGRATION_FILES } from './migrations.generated.ts'

/** Numbered SQL files with one history. A file whose first line is `-- breaking` stops code that does not know it. */
export interface Migrations {
  /** Whose they are. settleq's own have the scope `settleq`. */
  readonly scope: string
  /** Each name starts with its version, as in `0001_activity.sql`. */
  readonly files: readonly { readonly name: string; readonly sql: string }[]
}

export const OWN_MIGRATIONS: Migrations = { scope: 'settleq', files: MIGRATION_FILES }

const BREAKING = /^\uFEFF?--\s*breaking\b/
// "settleq" in ASCII.
const LOCK = "x'736574746c6571'::bigint"

/** One statement that applies and records whatever is missing. It is safe to run again, and from many places at once. */
export function migrationScript(migrations: Migrations = OWN_MIGRATIONS): string {
  const scope = literal(migrations.scope)
  const steps = numbered(migrations).map(
    ({ version, name, sql }) => `
if not exists (select from settleq.migrations where scope = ${scope} and version = ${version}) then
execute $settleq_file$
${sql.replace(/^\uFEFF/, '').trim()}
$settleq_file$;
insert into settleq.migrations values (${scope}, ${version}, ${literal(name)}, ${BREAKING.test(sql)});
end if;
`,
  )
  return `do $settleq_script$ begin
perform pg_advisory_xact_lock(${LOCK});
if not exists (select from pg_namespace where nspname = 'settleq') then create schema settleq; end if;
if not exists (select from pg_tables where schemaname = 'settleq' and tablename = 'migrations') then
  create table settleq.migrations (
    scope text,
    version integer,
    name text not null,
    breaking boolean not null,
    applied_at timestamptz not null default now(),
    primary key (scope, version)
  );
end if;
${steps.join('')}end $settleq_script$;
`
}

/** Resolves with the names of the files that were missing. With none missing it needs no right to change the schema. */
export async function migrate(executor: Executor, migrations: Migrations): Promise<string[]> {
  const missing = await missingFiles(executor, migrations)
  if (missing.length === 0) return missing
  try {
    await executor.transaction((tx) => tx.query(migrationScript(migrations)))
  } catch (error) {
    if (!sqlState(error)) throw error
    const cause = (error as Error).cause as Error
    const message = `Could not apply ${missing.join(', ')}, so nothing was changed: ${cause.message}`
    throw new SettleqError('MIGRATION_FAILED', message, { cause })
  }
  return missing
}

export async function checkSchema(executor: Executor, migrations: Migrations): Promise<void> {
  const missing = await missingFiles(executor, migrations)
  if (missing.length === 0) return
  throw new SettleqError('MIGRATIONS_MISSING', `The database lacks ${missing.join(', ')}. Run \`settleq migrate\`.`)
}

async function missingFiles(executor: Executor, migrations: Migrations): Promise<string[]> {
  const known = numbered(migrations)
  const applied = await appliedFiles(executor, migrations.scope)
  const tooNew = applied.find(({ version, breaking }) => breaking && !known.some((file) => file.version === version))
  if (tooNew) {
    throw new SettleqError(
      'SCHEMA_TOO_NEW',
      `The database has the breaking migration ${tooNew.name}, which this code does not know. Upgrade ${migrations.scope}.`,
    )
  }
  return known.filter(({ version }) => !applied.some((row) => row.version === version)).map(({ name }) => name)
}

interface Applied {
  version: number
  name: string
  breaking: boolean
}

async function appliedFiles(executor: Executor, scope: string): Promise<Applied[]> {
  // Naming now() keeps both answers out of Hyperdrive's cache.
  const [table] = await executor.query("select now() where to_regclass('settleq.migrations') is not null")
  if (!table) return []
  return executor.query('select version, name, breaking, now() from settleq.migrations where scope = $1::text', [scope])
}

function numbered({ files }: Migrations): { version: number; name: string; sql: string }[] {
  const seen = new Set<number>()
  return files
    .map(({ name, sql }) => {
      const version = Number(/^\d{1,9}(?!\d)/.exec(name)?.[0])
      if (Number.isNaN(version) || seen.has(version)) {
        throw invalidOption('The name of a migration', 'a number of its own and a label, as in 0001_orders.sql', name)
      }
      seen.add(version)
      return { version, name, sql }
    })
    .sort((a, b) => a.version - b.version)
}

function literal(text: string): string {
  return `'${text.replaceAll("'", "''")}'`
}
