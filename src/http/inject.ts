import { stringify } from 'lossless-json'
import { optional } from 'valibot'
import { exactText } from '../core/body.ts'
import { sendEach, sendEvents } from '../core/producer.ts'
import { byteLength } from '../core/text.ts'
import { badRequest, fields, flag, parseRequest, text } from '../core/triage/requests.ts'
import { explain } from '../core/triage/resend.ts'
import { type Codec, ERROR_CODES, type NewEvent, SettleqError, type Sink } from '../ports/index.ts'
import type { Injected, RawQueued } from './api.ts'
import { jsonResponse } from './errors.ts'
import { readBytes, readJson, readQuery } from './input.ts'
import type { AppContext } from './options.ts'

const MOST_EVENTS = 10_000

const injectSchema = fields({ queue: optional(text), delay: optional(text), unique: optional(flag) })
const rawSchema = fields({ queue: optional(text) })

export async function injectEvents(c: AppContext): Promise<Response> {
  const { queue, delay, unique } = parseRequest(injectSchema, readQuery(c))
  const target = c.env.application.targetFor(queue)
  const events = [await readJson(c)].flat() as NewEvent[]
  if (events.length === 0) throw badRequest('The array holds no events.')
  if (events.length > MOST_EVENTS) {
    throw new SettleqError('TOO_LARGE', `A request may have at most ${MOST_EVENTS} events. Send them in parts.`)
  }

  let lastBody: string | Uint8Array = ''
  const codec: Codec = Object.create(target.codec)
  codec.encode = (event) => {
    lastBody = target.codec.encode(event, stringify)
    return lastBody
  }
  try {
    const options = { unique, delay: delay && /^\d+$/.test(delay) ? Number(delay) : delay }
    const receipts = await sendEvents({ ...target, codec }, events, options)
    const duplicates = unique ? receipts.flatMap(({ event_id, duplicate }) => (duplicate ? [event_id] : [])) : undefined
    return jsonResponse<Injected>({ event_ids: receipts.map(({ event_id }) => event_id), duplicates }, 202)
  } catch (error) {
    const refused = error instanceof SettleqError && error.code === ERROR_CODES.MESSAGE_REFUSED
    throw refused ? refusalError(target.sink, lastBody, error.message) : error
  }
}

export async function queueRaw(c: AppContext): Promise<Response> {
  const { sink, name } = c.env.application.targetFor(parseRequest(rawSchema, readQuery(c)).queue)
  const bytes = await readBytes(c)
  const body = exactText(bytes) ?? bytes
  const refusal = sink.refusal?.({ body })
  if (refusal) throw refusalError(sink, body, `The body cannot go to "${name}": ${refusal}`)
  const [result] = await sendEach(sink, [{ body }])
  if (result?.ok === false) {
    const cause = result.error
    throw new SettleqError('SEND_FAILED', `The body did not reach queue "${name}": ${explain(cause)}`, { cause })
  }
  return jsonResponse<RawQueued>({ bytes: bytes.length }, 202)
}

/** A sink refuses in words. The size is at fault if it also refuses plain text that is as long. */
function refusalError(sink: Sink, body: string | Uint8Array, message: string): SettleqError {
  const refuses = (length: number): boolean => sink.refusal?.({ body: 'x'.repeat(length), key: 'x' }) !== undefined
  const tooLarge = body.length > 0 && refuses(byteLength(body)) && !refuses(1)
  return new SettleqError(tooLarge ? 'TOO_LARGE' : 'MESSAGE_REFUSED', message)
}
