import { invalidOption, isRecord, nameOption } from '../../core/options.ts'
import { SettleqError } from '../../ports/index.ts'
import { BUILT_IN_TYPES } from './built-in-types.ts'
import type { ResourceType } from './resource-type.ts'

const types = new Map<string, ResourceType>(Object.entries(BUILT_IN_TYPES))

/** Lets every file that is loaded afterwards use this type. */
export function registerResourceType<Fields>(name: string, type: ResourceType<Fields>): void {
  if (!isRecord(type?.fields) || typeof type.build !== 'function') {
    throw invalidOption('A resource type', 'an object with fields and build', type)
  }
  const registered = types.get(nameOption('The name of a resource type', name))
  if (registered && registered !== type) {
    throw new SettleqError('INVALID_OPTION', `There is already a resource type "${name}". Choose another name.`)
  }
  types.set(name, type as ResourceType)
}

export function resourceTypes(): ReadonlyMap<string, ResourceType> {
  return types
}

export function isConnectorType(name: string): boolean {
  const fields = [...types.values()].flatMap((type) => Object.values(type.fields))
  return fields.some((field) => field.kind === 'connector' && field.type === name)
}
