// Turns the files that the library carries into modules, so that no bundler can leave them behind.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { generateDashboard } from './generate-dashboard.js'

function generateMigrations(folder, target) {
  const source = new URL(`../${folder}/`, import.meta.url)
  const migrations = readdirSync(source)
    .filter((name) => name.endsWith('.sql'))
    .sort()
    .map((name) => ({ name, sql: readFileSync(new URL(name, source), 'utf8') }))
  const type = 'readonly { readonly name: string; readonly sql: string }[]'
  const module = `export const MIGRATION_FILES: ${type} = ${JSON.stringify(migrations, null, 2)}\n`
  writeFileSync(new URL(`../${target}`, import.meta.url), module)
}

generateMigrations('migrations', 'src/postgres/migrations.generated.ts')
generateMigrations('migrations/d1', 'src/d1/migrations.generated.ts')
await generateDashboard()
