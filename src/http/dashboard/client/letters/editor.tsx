import type { VNode } from 'preact'
import { useLayoutEffect, useMemo, useRef } from 'preact/hooks'
import type { DeadLetter } from '../../../api.ts'
import { indentBody, jsonFault } from '../../body-format.ts'

export function firstDraft({ body, body_encoding }: DeadLetter): string {
  return body_encoding === 'base64' ? '' : indentBody(body)
}

/** A text field turns every line end into LF. A body that had only CRLF gets them back. */
export function finalDraft({ body }: DeadLetter, draft: string): string {
  return body.includes('\r\n') && !/(?<!\r)\n/.test(body) ? draft.replace(/\r?\n/g, '\r\n') : draft
}

export function Editor(props: { letter: DeadLetter; draft: string; onChange(draft: string): void }): VNode {
  const { letter, draft, onChange } = props
  const field = useRef<HTMLTextAreaElement>(null)
  useLayoutEffect(() => {
    field.current?.setSelectionRange(0, 0)
    field.current?.focus()
    field.current?.parentElement?.scrollIntoView({ block: 'nearest' })
  }, [])
  const fault = useMemo(() => jsonFault(draft), [draft])
  return (
    <section>
      <header class="row">
        <h3>Edit the body</h3>
        <span class="muted">{letter.body_encoding === 'base64' && 'Text that replaces the binary body'}</span>
      </header>
      <textarea
        ref={field}
        class="code"
        aria-label="Edited body"
        aria-describedby="validity"
        spellcheck={false}
        autocapitalize="off"
        value={draft}
        onInput={({ currentTarget }) => onChange(currentTarget.value)}
      />
      <p id="validity" class={fault ? 'caution' : 'muted'}>
        {fault ? `Not JSON: ${fault}` : 'Valid JSON.'}
      </p>
    </section>
  )
}
