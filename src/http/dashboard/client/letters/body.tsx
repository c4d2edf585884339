import type { VNode } from 'preact'
import { useMemo, useState } from 'preact/hooks'
import type { StoredBody } from '../../../../ports/dead-letter.ts'
import { bodyBytes, formatHex, formatJson, formatText, isJson } from '../../body-format.ts'
import { size, visible } from '../format.ts'
import { Button, CopyButton } from '../ui/button.tsx'

export function Body({ title, stored, fileName }: { title: string; stored: StoredBody; fileName: string }): VNode {
  const { body, body_encoding, content_type } = stored
  const [raw, setRaw] = useState(false)
  const binary = body_encoding === 'base64'
  const [bytes, json] = useMemo(() => [bodyBytes(stored), !binary && isJson(body)] as const, [body, binary])
  const code = useMemo(() => {
    const { pieces, whole } = binary ? formatHex(bytes) : json && !raw ? formatJson(body) : formatText(body)
    return (
      <>
        <pre class={binary ? 'code hex' : 'code'}>
          {bytes.length === 0 && <span class="muted">The body is empty.</span>}
          {pieces.map(({ text, kind }, index) => (
            <span key={index} class={kind}>
              {visible(text)}
            </span>
          ))}
        </pre>
        {!whole && <p class="muted">This is only the start. Download the body for the rest.</p>}
      </>
    )
  }, [body, binary, bytes, json, raw])

  function download(): void {
    const link = document.createElement('a')
    link.href = URL.createObjectURL(new Blob([bytes], { type: 'application/octet-stream' }))
    link.download = `${fileName}.${binary ? 'bin' : json ? 'json' : 'txt'}`
    link.click()
    URL.revokeObjectURL(link.href)
  }

  return (
    <section aria-label={title}>
      <header class="row">
        <h3>{title}</h3>
        <span class="grow muted">
          {binary ? 'Binary' : json ? 'JSON' : 'Text'}, {size(bytes.length)}
        </span>
        {json && (
          <Button look="quiet" onClick={() => setRaw(!raw)}>
            {raw ? 'Formatted' : 'Raw'}
          </Button>
        )}
        <CopyButton label={binary ? 'Copy as base64' : 'Copy the body'} text={body} />
        <Button look="quiet" icon="download" label="Download the body" onClick={download} />
      </header>
      {content_type === 'v8' && (
        <p class="muted">The body held values that JSON cannot. This is a rendering, to be edited before a replay.</p>
      )}
      {code}
    </section>
  )
}
