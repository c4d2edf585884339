import {
  ConsumerError,
  type OutgoingMessage,
  type SendResult,
  type Sink,
  type StoredLetter,
} from '../../ports/index.ts'
import { restoreBody } from '../body.ts'
import { describeError, summarise } from '../describe-error.ts'
import { sendEach } from '../producer.ts'
import type { Refusal } from './types.ts'

/** The queue that a letter goes back to. A throw refuses the letter, with that reason. */
export type ReplayTo = (letter: StoredLetter) => Sink

interface Parcel {
  readonly id: string
  readonly message: OutgoingMessage
}

export interface Packed {
  readonly parcels: ReadonlyMap<Sink, readonly Parcel[]>
  readonly refused: readonly Refusal[]
}

/** Each letter as the message that it was, or the reason why it cannot be that again. */
export function pack(letters: readonly StoredLetter[], replayTo: ReplayTo, editedBody: string | undefined): Packed {
  const parcels = new Map<Sink, Parcel[]>()
  const refused: Refusal[] = []
  for (const letter of letters) {
    const { id, key, attributes } = letter
    try {
      const sink = replayTo(letter)
      const body = editedBody ?? restoreBody(letter)
      const message = { body, key: key ?? undefined, attributes: attributes ?? undefined }
      const reason = sink.refusal?.(message)
      if (reason) refused.push({ id, reason })
      else if (parcels.has(sink)) parcels.get(sink)?.push({ id, message })
      else parcels.set(sink, [{ id, message }])
    } catch (error) {
      refused.push({ id, reason: explain(error) })
    }
  }
  return { parcels, refused }
}

export interface Resent {
  readonly sent: string[]
  readonly refused: Refusal[]
  /** By id, the errors of those that may yet succeed. */
  readonly failed: Map<string, unknown>
}

export async function resend({ parcels, refused }: Packed): Promise<Resent> {
  const resent: Resent = { sent: [], refused: [...refused], failed: new Map() }
  for (const [sink, batch] of parcels) {
    const results = await sendEach(
      sink,
      batch.map(({ message }) => message),
    )
    for (const [index, { id }] of batch.entries()) {
      const result = results[index] as SendResult
      if (result.ok) resent.sent.push(id)
      else if (isPermanent(result.error)) resent.refused.push({ id, reason: explain(result.error) })
      else resent.failed.set(id, result.error)
    }
  }
  return resent
}

function isPermanent(error: unknown): boolean {
  return ConsumerError.is(error) && error.kind === 'permanent'
}

export function explain(error: unknown): string {
  return summarise(describeError(error))
}
