import type { Envelope } from './envelope.ts'

/** Broker attributes in a form that JSON can hold. They are stored with a dead letter and sent with its replay. */
export type Attributes = Readonly<Record<string, unknown>>

/** One delivery of a message. */
export interface Message {
  /** The same on every delivery, and never used for another message of the queue, even after a restart. */
  readonly id: string
  /** As it was pushed or sent. */
  readonly body: unknown
  /** From 1. */
  readonly attempt: number
  readonly attributes?: Attributes
  /** The ordering key, where the broker knows it. */
  readonly key?: string
  /** By the adapter's clock, a time no later than the start of its lease. By default, when the receive returned. */
  readonly leasedAt?: number
  /** How often a lease ran out on it since it last ran to its end. */
  readonly expiries?: number
  /** How many of its recorded starts were never settled. */
  readonly crashes?: number
}

export interface OutgoingMessage {
  /** Text or bytes. Any other value is sent as JSON. */
  readonly body: unknown
  readonly key?: string
  readonly delayMs?: number
  readonly attributes?: Attributes
  /** The event behind the body. A replay has none, so that no broker takes it for a duplicate. */
  readonly envelope?: Envelope
  /** Skip it if a message sent as unique with this `envelope.event_id` is still in the queue. */
  readonly unique?: boolean
}

export interface Codec {
  /** Throws when the body is not of this codec's form. */
  decode(message: Message, queue: string): Envelope
  /** `stringify` stands in for `JSON.stringify` where numbers must keep all their digits. */
  encode(envelope: Envelope, stringify?: (value: unknown) => string | undefined): string | Uint8Array
  /** The ordering key of a payload, for a codec that takes it from there. */
  readonly keyOf?: (payload: unknown) => string | undefined
}
