import type { LetterPosition } from '../../ports/index.ts'
import { digest } from '../text.ts'
import { badRequest } from './requests.ts'

const POSITION = /^(\d{1,15})-(\d{1,18})$/
const PROGRESS = /^([\da-f]{8})\.(\d{1,18})(?:\.(.+))?$/

export function writePosition({ receivedAt, id }: LetterPosition): string {
  return `${receivedAt}-${id}`
}

export function readPosition(cursor: string): LetterPosition {
  const [, time, id] = POSITION.exec(cursor) ?? []
  if (!time || !id || Number.isNaN(new Date(Number(time)).getTime())) throw foreignCursor()
  return { receivedAt: Number(time), id }
}

/** How far an action has come. */
export interface Progress {
  /** The last letter that existed when it began. One that fails again comes later, so it is not replayed twice. */
  readonly maxId: string
  readonly after?: LetterPosition
}

/** The cursor is only good for an equal `subject`, so that a filter cannot change on the way. */
export function writeProgress(subject: unknown, { maxId, after }: Progress): string {
  return `${seal(subject)}.${maxId}${after ? `.${writePosition(after)}` : ''}`
}

export function readProgress(subject: unknown, cursor: string): Progress {
  const [, sealed, maxId, position] = PROGRESS.exec(cursor) ?? []
  if (!maxId || sealed !== seal(subject)) throw foreignCursor()
  return { maxId, after: position === undefined ? undefined : readPosition(position) }
}

function seal(subject: unknown): string {
  return digest(JSON.stringify(subject)).slice(0, 8)
}

function foreignCursor(): Error {
  return badRequest('cursor must be the next_cursor of the same request. Leave it out to start again.')
}
