export type ResourceField =
  | { readonly kind: 'string' | 'number' | 'boolean' | 'list' | 'mapping'; readonly required?: boolean }
  /** The name of another resource, of this type. `build` gets that resource. */
  | { readonly kind: 'connector'; readonly type: string; readonly required?: boolean }

export interface BuildContext {
  /** The resource's name in the file. */
  readonly name: string
  /** Registers what `close()` must end. */
  onClose(close: () => unknown): void
  /** One value for all the resources of the file that ask for this key. */
  shared<Value>(key: string, create: () => Value): Value
}

/** `Fields` is what `build` gets: the declared fields, checked, with their variables filled in. */
export interface ResourceType<Fields = unknown> {
  readonly fields: Readonly<Record<string, ResourceField>>
  /** Should do no I/O: connect on first use. */
  build(fields: Fields, context: BuildContext): unknown
}
