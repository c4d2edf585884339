import { foldCase, SEARCHED_FIELDS, searchFor } from '../core/triage/search.ts'
import { EXACT_FIELDS } from '../core/triage/selection.ts'
import {
  type Clock,
  type DeadLetterGroup,
  type LetterClaim,
  type LetterPage,
  type LetterPosition,
  type LetterRef,
  type LetterResolution,
  type LetterSelection,
  type LetterSummary,
  type NewDeadLetter,
  SettleqError,
  type StoredLetter,
  type SystemScope,
} from '../ports/index.ts'

const ROW_OVERHEAD_BYTES = 500

interface Row extends LetterPosition {
  readonly letter: StoredLetter
  readonly bytes: number
  editedHash?: string
  claim?: { readonly token: string; readonly expiresAt: number }
}

/** When it is full it forgets resolved letters, oldest first, and then refuses: an unresolved one is never dropped. */
export class MemoryDeadLetters implements SystemScope {
  readonly #clock: Clock
  readonly #maxBytes: number
  /** By id. The clock never goes backwards, so this is also the order of time. */
  readonly #rows = new Map<string, Row>()
  readonly #resolved = new Set<Row>()
  readonly #recorded = new Set<string>()
  #bytes = 0
  #lastId = 0

  constructor(clock: Clock, maxBytes: number) {
    this.#clock = clock
    this.#maxBytes = maxBytes
  }

  async record(letters: readonly NewDeadLetter[]): Promise<void> {
    const receivedAt = Math.floor(this.#clock.now())
    const fresh = { received_at: new Date(receivedAt).toISOString(), resolved_at: null, edited_body: null }
    for (const letter of letters) {
      const identity = identityOf(letter)
      if (this.#recorded.has(identity)) continue
      const bytes =
        ROW_OVERHEAD_BYTES + letter.body.length + JSON.stringify([letter.error_detail, letter.attributes]).length
      this.#makeRoom(bytes)
      const id = String(++this.#lastId)
      this.#rows.set(id, { id, receivedAt, bytes, letter: { id, ...fresh, status: 'dead', local: false, ...letter } })
      this.#recorded.add(identity)
      this.#bytes += bytes
    }
  }

  async find(selection: LetterSelection, { order, limit, after, offset = 0 }: LetterPage): Promise<LetterRef[]> {
    const direction = order === 'oldest' ? 1 : -1
    const matches = matcher(selection)
    const rows = [...this.#rows.values()]
    const found: LetterRef[] = []
    for (const row of order === 'oldest' ? rows : rows.reverse()) {
      if ((after && compare(row, after) * direction <= 0) || !matches(row)) continue
      const { id, receivedAt, bytes, letter } = row
      if (found.push({ id, receivedAt, bytes, status: letter.status }) === offset + limit) break
    }
    return found.slice(offset)
  }

  async get(ids: readonly string[]): Promise<StoredLetter[]> {
    return this.#existing(ids).map(({ letter }) => ({ ...letter, attributes: structuredClone(letter.attributes) }))
  }

  async summaries(ids: readonly string[]): Promise<LetterSummary[]> {
    return this.#existing(ids).map(({ letter: { body, edited_body, attributes, ...summary } }) => summary)
  }

  async lastId(): Promise<string> {
    return String(this.#lastId)
  }

  async count(selection: LetterSelection): Promise<number> {
    return this.#select(selection).length
  }

  async groups(selection: LetterSelection, limit: number): Promise<DeadLetterGroup[]> {
    const groups = new Map<string, DeadLetterGroup>()
    for (const { letter } of this.#select(selection)) {
      const { fingerprint: group, id: latest_id, received_at: last_seen, error, reason, queue, topic } = letter
      const { count = 0, first_seen = last_seen } = groups.get(group) ?? {}
      groups.set(group, { group, error, count: count + 1, reason, queue, topic, first_seen, last_seen, latest_id })
    }
    return [...groups.values()].sort((a, b) => b.count - a.count || (a.group < b.group ? -1 : 1)).slice(0, limit)
  }

  async timeline(selection: LetterSelection, bucketMs: number): Promise<Map<number, number>> {
    const counts = new Map<number, number>()
    for (const { receivedAt } of this.#select(selection)) {
      const start = receivedAt - (receivedAt % bucketMs)
      counts.set(start, (counts.get(start) ?? 0) + 1)
    }
    return counts
  }

  async claim(ids: readonly string[], { token, status, ttlMs }: LetterClaim): Promise<string[]> {
    const now = this.#clock.now()
    const free = this.#existing(ids).filter(
      ({ letter, claim }) => letter.status === status && (!claim || claim.token === token || claim.expiresAt <= now),
    )
    for (const row of free) row.claim = { token, expiresAt: now + ttlMs }
    return free.map(({ id }) => id)
  }

  async mark(ids: readonly string[], { token, status, edit }: LetterResolution): Promise<void> {
    const resolved_at = new Date(this.#clock.now()).toISOString()
    for (const row of this.#heldBy(token, ids)) {
      Object.assign(row.letter, { status, resolved_at, edited_body: edit?.body ?? null })
      row.editedHash = edit?.hash
      row.claim = undefined
      this.#resolved.add(row)
    }
  }

  async release(ids: readonly string[], token: string): Promise<void> {
    for (const row of this.#heldBy(token, ids)) row.claim = undefined
  }

  async purge(ids: readonly string[]): Promise<number> {
    const rows = this.#existing(ids)
    for (const row of rows) this.#delete(row)
    return rows.length
  }

  #select(selection: LetterSelection): Row[] {
    return [...this.#rows.values()].filter(matcher(selection))
  }

  #existing(ids: readonly string[]): Row[] {
    return ids.flatMap((id) => this.#rows.get(id) ?? [])
  }

  #heldBy(token: string, ids: readonly string[]): Row[] {
    return this.#existing(ids).filter(({ claim }) => claim?.token === token)
  }

  #makeRoom(bytes: number): void {
    const fits = (): boolean => this.#bytes + bytes <= this.#maxBytes
    for (const row of this.#resolved) {
      if (fits()) return
      this.#delete(row)
    }
    if (fits()) return
    throw new SettleqError(
      'DATABASE_UNAVAILABLE',
      `The memory store is full, with ${this.#rows.size} dead letters. Replay or discard some, or use a real database.`,
    )
  }

  #delete(row: Row): void {
    this.#rows.delete(row.id)
    this.#resolved.delete(row)
    this.#recorded.delete(identityOf(row.letter))
    this.#bytes -= row.bytes
  }
}

function identityOf({ queue, message_id }: NewDeadLetter): string {
  return `${queue}\0${message_id}`
}

function compare(a: LetterPosition, b: LetterPosition): number {
  return a.receivedAt - b.receivedAt || Number(a.id) - Number(b.id)
}

function textMatcher(text: string): (letter: StoredLetter) => boolean {
  const { needle, jsonNeedle, ignored } = searchFor(text)
  const detailOf = ({ error_detail }: StoredLetter): string =>
    ignored.reduce((json, label) => json.replaceAll(label, ''), error_detail ? JSON.stringify(error_detail) : '')
  return (letter) =>
    SEARCHED_FIELDS.some((field) => foldCase(letter[field] ?? '').includes(needle)) ||
    foldCase(detailOf(letter)).includes(jsonNeedle)
}

function matcher(selection: LetterSelection): (row: Row) => boolean {
  const { statuses, since = Number.NEGATIVE_INFINITY, until = Number.POSITIVE_INFINITY } = selection
  const ids = selection.ids && new Set(selection.ids)
  const maxId = Number(selection.maxId ?? Number.POSITIVE_INFINITY)
  const exact = EXACT_FIELDS.filter((field) => selection[field] !== undefined)
  const holdsText = selection.text ? textMatcher(selection.text) : undefined
  return ({ id, receivedAt, letter, editedHash }) =>
    statuses.includes(letter.status) &&
    receivedAt >= since &&
    receivedAt < until &&
    Number(id) <= maxId &&
    (!ids || ids.has(id)) &&
    exact.every((field) => selection[field] === (field === 'edited_hash' ? editedHash : letter[field])) &&
    (!holdsText || holdsText(letter))
}
