import { cpSync, mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { openDatabase } from 'settleq/native'
import { afterAll, onTestFinished } from 'vitest'

const create = () => mkdtempSync(join(tmpdir(), 'settleq-embedded-'))
const remove = (folder) => rmSync(folder, { recursive: true, force: true })

export function temporaryFolder() {
  const folder = create()
  onTestFinished(() => remove(folder))
  return folder
}

let template
afterAll(() => template && remove(template))

/** A copy of a migrated database, because creating one takes seconds. */
export async function usedFolder() {
  if (!template) {
    template = create()
    const database = openDatabase(`embedded:${template}`)
    await database.migrate().finally(() => database.close())
  }
  const folder = temporaryFolder()
  cpSync(template, folder, { recursive: true })
  return folder
}
