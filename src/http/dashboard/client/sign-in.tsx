import type { VNode } from 'preact'
import { useLayoutEffect, useRef, useState } from 'preact/hooks'
import { Client } from './client.ts'
import { Brand } from './header.tsx'
import { Problem } from './ui/states.tsx'

export function SignIn({ notice, onAccepted }: { notice?: string; onAccepted(token: string): void }): VNode {
  const field = useRef<HTMLInputElement>(null)
  const [problem, setProblem] = useState(notice)
  const [busy, setBusy] = useState(false)
  useLayoutEffect(() => field.current?.focus(), [])

  async function submit(event: Event): Promise<void> {
    event.preventDefault()
    const token = field.current?.value.trim() ?? ''
    if (/[^ -\xff]/.test(token)) {
      return setProblem('This holds a character that no token can, such as a curly quote. Copy it again.')
    }
    let refused = false
    setBusy(true)
    try {
      await new Client(token, () => {
        refused = true
      }).info()
      onAccepted(token)
    } catch (error) {
      setProblem(
        refused
          ? 'The service did not accept this token. If it has no ADMIN_TOKEN, it accepts none.'
          : (error as Error).message,
      )
      setBusy(false)
      field.current?.select()
    }
  }

  return (
    <main class="sign-in">
      <Brand />
      <form class="card" onSubmit={submit}>
        <h1>Sign in</h1>
        <p class="muted">
          Use the service’s <code>ADMIN_TOKEN</code>. It is kept until you close this tab.
        </p>
        <label for="token">Admin token</label>
        <input ref={field} id="token" class="field" type="password" autocomplete="off" required />
        {problem && <Problem message={problem} />}
        <button type="submit" class="button primary" disabled={busy}>
          Sign in
        </button>
      </form>
    </main>
  )
}
