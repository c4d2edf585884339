import type { VNode } from 'preact'
import type { ErrorDetail } from '../../../api.ts'
import { visible } from '../format.ts'

const FRAMES_AT_FIRST = 5
const FRAME = /^\s+at /
const FOREIGN_FRAME = /node_modules|\bnode:|<anonymous>\)?$/

export function ErrorChain({ error, relation }: { error: ErrorDetail; relation?: string }): VNode {
  const { name, message, code, stack, cause, errors } = error
  return (
    <>
      <div class="thrown">
        <p>
          {relation && <span class="muted">{relation} </span>}
          <b>{visible(name)}</b>
          {code && <span class="badge">{visible(code)}</span>}
          <span class="message">{visible(message)}</span>
        </p>
        {stack && <Frames stack={stack} />}
      </div>
      {errors?.map((member, index) => (
        <div key={index} class="member">
          <ErrorChain error={member} relation={`${index + 1} of ${errors.length}`} />
        </div>
      ))}
      {cause && <ErrorChain error={cause} relation="Caused by" />}
    </>
  )
}

/** The lines before the first frame repeat the message. Frames of libraries and the runtime are dimmed. */
function Frames({ stack }: { stack: string }): VNode {
  const lines = stack.split('\n')
  const firstFrame = lines.findIndex((line) => FRAME.test(line))
  const frames = lines.slice(Math.max(firstFrame, 0)).map((line, index) => (
    <div key={index} class={FOREIGN_FRAME.test(line) ? 'muted' : ''}>
      {visible(line.trim())}
    </div>
  ))
  const folded = frames.length > FRAMES_AT_FIRST + 1 ? frames.splice(FRAMES_AT_FIRST) : []
  return (
    <div class="frames">
      {frames}
      {folded.length > 0 && (
        <details>
          <summary class="muted">{folded.length} more frames</summary>
          {folded}
        </details>
      )}
    </div>
  )
}

/** As a runtime would print it, for a chat or a ticket. */
export function errorText({ name, message, stack, cause, errors = [] }: ErrorDetail): string {
  const causes = [...errors, ...(cause ? [cause] : [])]
  return [stack ?? `${name}: ${message}`, ...causes.map((each) => `Caused by ${errorText(each)}`)].join('\n')
}
