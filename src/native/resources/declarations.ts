import { invalidFile } from './files.ts'
import { resourceTypes } from './registry.ts'
import type { ResourceType } from './resource-type.ts'
import type { Values } from './values.ts'
import { shown, type Tree } from './yaml-tree.ts'

/** One resource of the file, checked against its type. A connector field still holds a name. */
export interface Declaration {
  readonly name: string
  readonly line: number
  readonly typeName: string
  readonly type: ResourceType
  readonly fields: ReadonlyMap<string, Field>
}

interface Field {
  readonly value: unknown
  readonly line: number
  readonly source: Tree
}

/** Checks the whole file, so that a mistake in it is found before anything is built. */
export function readDeclarations(root: Tree, file: string, values: Values): Map<string, Declaration> {
  const top = root.kind === 'mapping' ? root.entries : new Map<string, Tree>()
  for (const [name, { line }] of top) {
    // As in Compose files, `x-` sections are a place for anchors.
    if (name === 'resources' || name.startsWith('x-')) continue
    throw invalidFile(file, line, `${shown(name)} is not a section. Resources go, indented, under "resources:".`)
  }
  const section = top.get('resources')
  if (section?.kind !== 'mapping') {
    throw invalidFile(file, section?.line ?? 1, 'expected "resources:", with a name for each resource under it.')
  }
  const declarations = new Map([...section.entries].map(([name, tree]) => [name, declare(name, tree, file, values)]))
  for (const declaration of declarations.values()) checkConnectors(declaration, declarations, file)
  return declarations
}

function declare(name: string, tree: Tree, file: string, values: Values): Declaration {
  const known = `The types are: ${[...resourceTypes().keys()].join(', ')}.`
  const typeField = tree.kind === 'mapping' ? tree.entries.get('type') : undefined
  if (tree.kind !== 'mapping' || !typeField) throw invalidFile(file, tree.line, `${shown(name)} needs a type. ${known}`)
  const typeName = String(values.field('type', typeField, 'string') ?? '')
  const type = resourceTypes().get(typeName)
  if (!type) throw invalidFile(file, typeField.line, `${written(typeField)} is not a type of resource. ${known}`)

  const fields = new Map<string, Field>()
  for (const [field, value] of tree.entries) {
    if (field === 'type') continue
    const kind = Object.hasOwn(type.fields, field) ? type.fields[field]?.kind : undefined
    if (!kind) {
      const list = ['type', ...Object.keys(type.fields)].join(', ')
      throw invalidFile(file, value.line, `${shown(field)} is not a field of ${typeName}. Its fields are: ${list}.`)
    }
    fields.set(field, { value: values.field(field, value, kind), line: value.line, source: value })
  }
  for (const [field, { required }] of Object.entries(type.fields)) {
    if (!required || fields.get(field)?.value !== undefined) continue
    throw invalidFile(file, fields.get(field)?.line ?? tree.line, `${shown(name)} needs the field ${field}.`)
  }
  return { name, line: tree.line, typeName, type, fields }
}

function checkConnectors({ type, fields }: Declaration, all: ReadonlyMap<string, Declaration>, file: string): void {
  for (const [field, { value, line, source }] of fields) {
    const spec = type.fields[field]
    if (spec?.kind !== 'connector' || value === undefined) continue
    const found = all.get(value as string)
    if (found?.typeName === spec.type) continue
    const problem = found ? `is of type ${found.typeName}` : 'is not in the file'
    throw invalidFile(
      file,
      line,
      `${field} must name a resource of type ${spec.type}, but ${written(source)} ${problem}.`,
    )
  }
}

/** As in the file, so never a variable's value. */
function written(tree: Tree): string {
  return shown(tree.kind === 'scalar' ? tree.text : '')
}
