import { migrationScript } from '../postgres/migrate.ts'
import { openStore } from './database.ts'
import { databaseSpec, describePlace, type PlaceOptions } from './place.ts'
import { print, report } from './terminal.ts'

export async function migrate(options: PlaceOptions & { print?: boolean; json?: boolean }): Promise<void> {
  if (options.print) return print(migrationScript().replaceAll('\r\n', '\n'), '')
  const spec = databaseSpec(options)
  const database = openStore(spec, 'auto')
  const applied = await database.migrate().finally(() => database.close())
  await report(options, { applied }, () =>
    applied.length === 0
      ? `${describePlace(spec)} is up to date.`
      : `Applied ${applied.join(', ')} to ${describePlace(spec)}.`,
  )
}
