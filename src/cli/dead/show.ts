import type { DeadLetterDetail, ErrorDetail } from '../../http/api.ts'
import { indentBody } from '../../http/dashboard/body-format.ts'
import { withApi } from '../api.ts'
import type { PlaceOptions } from '../place.ts'
import { table } from '../table.ts'
import { oneLine, report } from '../terminal.ts'

export async function show(id: string, options: PlaceOptions & { json?: boolean }): Promise<void> {
  const letter = await withApi(options, (api) => api.get<DeadLetterDetail>(`dead-letters/${encodeURIComponent(id)}`))
  await report(options, letter, describe)
}

function describe(letter: DeadLetterDetail): string {
  const { error, error_detail, body, body_encoding, content_type, edited_body, history } = letter
  const sections = {
    Error: error_detail ? describeChain(error_detail) : error,
    [`Body (${content_type}${body_encoding === 'base64' ? ', in base64' : ''})`]: indentBody(body),
    'Replayed as': edited_body === null ? undefined : indentBody(edited_body),
    'Earlier failures':
      history.length === 0
        ? undefined
        : table(history, {
            ID: ({ id }) => id,
            RECEIVED: ({ received_at }) => received_at,
            STATUS: ({ status }) => status,
            ERROR: (earlier) => earlier.error,
          }),
  }
  const written = Object.entries(sections).flatMap(([title, text]) =>
    text === undefined ? [] : `${title}\n${indent(text)}`,
  )
  return [describeFields(letter), ...written].join('\n\n')
}

function describeFields(letter: DeadLetterDetail): string {
  const fields = {
    Id: letter.id,
    Status: letter.resolved_at ? `${letter.status} at ${letter.resolved_at}` : letter.status,
    Received: letter.received_at,
    Reason: letter.reason,
    Attempts: letter.attempts,
    Group: letter.fingerprint,
    Queue: letter.queue,
    Topic: letter.topic,
    Consumer: letter.consumer,
    'Event id': letter.event_id,
    'Message id': letter.message_id,
    Key: letter.key,
    'Trace id': letter.trace_id,
    Attributes: letter.attributes && JSON.stringify(letter.attributes),
  }
  return Object.entries(fields)
    .flatMap(([label, value]) => (value === null ? [] : `${label.padEnd(12)}${oneLine(String(value))}`))
    .join('\n')
}

function describeChain({ name, message, code, stack = '', cause, errors = [] }: ErrorDetail): string {
  return [
    `${name}${code ? ` (${code})` : ''}: ${message}`,
    ...stack.split('\n').filter((line) => /^\s+at /.test(line)),
    ...errors.map((member) => indent(describeChain(member))),
    ...(cause ? [`Caused by ${describeChain(cause)}`] : []),
  ].join('\n')
}

/** Also keeps a line of a body or an error from passing for one of ours. */
function indent(text: string): string {
  return `  ${text.replaceAll('\n', '\n  ')}`
}
