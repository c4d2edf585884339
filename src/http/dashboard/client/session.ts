// What a tab remembers across reloads. A browser that blocks storage throws, and then nothing is remembered.

type Key = 'token' | 'theme'

const storageFor = (key: Key): Storage => (key === 'token' ? sessionStorage : localStorage)
const nameOf = (key: Key): string => `settleq ${key} ${location.pathname}`

export function recall(key: Key): string | undefined {
  try {
    return storageFor(key).getItem(nameOf(key)) ?? undefined
  } catch {
    return undefined
  }
}

export function remember(key: Key, value: string | undefined): void {
  try {
    if (value === undefined) storageFor(key).removeItem(nameOf(key))
    else storageFor(key).setItem(nameOf(key), value)
  } catch {}
}
