import { render, type VNode } from 'preact'
import { useMemo, useState } from 'preact/hooks'
import { Client } from './client.ts'
import { Dashboard } from './dashboard.tsx'
import { recall, remember } from './session.ts'
import { pressShortcut } from './shortcuts.tsx'
import { SignIn } from './sign-in.tsx'

function App(): VNode {
  const [session, setSession] = useState<{ token?: string; notice?: string }>({ token: recall('token') })
  const { token, notice } = session

  function change(next: typeof session): void {
    remember('token', next.token)
    setSession(next)
  }

  const client = useMemo(
    () => token && new Client(token, () => change({ notice: 'The service no longer accepts your token.' })),
    [token],
  )
  if (!client) return <SignIn notice={notice} onAccepted={(accepted) => change({ token: accepted })} />
  return <Dashboard client={client} onSignOut={() => change({})} />
}

document.documentElement.dataset.theme = recall('theme') ?? ''
document.addEventListener('keydown', pressShortcut)
render(<App />, document.getElementById('app') as HTMLElement)
