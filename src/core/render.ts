const DEEPEST = 32
// Shared references can make a small value unfold into a huge tree.
const LONGEST = 2_000_000
const LENGTH_OF_A_VALUE = 8

/** Any value as JSON text for a person to read: BigInt, Map, Set and cycles included. It never throws. */
export function render(value: unknown): string {
  const ancestors = new Set<object>()
  let length = 0

  function simplify(item: unknown): unknown {
    length += typeof item === 'string' ? item.length : LENGTH_OF_A_VALUE
    if (typeof item === 'bigint') return `${item}n`
    if (typeof item === 'number' && !Number.isFinite(item)) return String(item)
    if (typeof item === 'symbol' || typeof item === 'function' || item === undefined) return String(item)
    if (typeof item !== 'object' || item === null) return item
    if (item instanceof Date || item instanceof RegExp || item instanceof Error) return String(item)
    if (ancestors.has(item)) return '[Circular]'
    if (ancestors.size >= DEEPEST || length > LONGEST) return '[…]'
    ancestors.add(item)
    const simple = simplifyMembers(item)
    ancestors.delete(item)
    return simple
  }

  function simplifyMembers(item: object): unknown {
    if (Array.isArray(item)) return item.map(simplify)
    if (item instanceof ArrayBuffer) return { ArrayBuffer: [...new Uint8Array(item)] }
    if (Symbol.iterator in item) return { [item.constructor.name]: Array.from(item as Iterable<unknown>, simplify) }
    return Object.fromEntries(Object.entries(item).map(([name, member]) => [name, simplify(member)]))
  }

  try {
    return JSON.stringify(simplify(value))
  } catch {
    return '"[unreadable]"'
  }
}
