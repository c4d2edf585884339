export { loadResources, type Resources } from './load.ts'
export { registerResourceType } from './registry.ts'
export type { ResourceType } from './resource-type.ts'
