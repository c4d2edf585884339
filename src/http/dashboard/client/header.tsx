import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import type { Live } from './live.ts'
import { remember } from './session.ts'
import { ShortcutHelp } from './shortcuts.tsx'
import { Button, CopyButton } from './ui/button.tsx'
import { Icon } from './ui/icon.tsx'

export function Brand(): VNode {
  return (
    <span class="brand row">
      <Icon name="logo" />
      settleq
    </span>
  )
}

export function Header({ live, onSignOut }: { live: Live; onSignOut(): void }): VNode {
  const { info, state } = live
  const [helping, setHelping] = useState(false)
  return (
    <header class="top">
      <div class="row">
        <Brand />
        <span class="service muted grow clip">
          <span class="wide">
            {location.host}
            {info && ` · ${info.runtime} · ${info.store ?? 'no store'}`}
          </span>
        </span>
        <span class={`pulse row ${state.toLowerCase()}`}>{state}</span>
        <CopyButton icon="link" label="Copy a link to this view" text={location.href} />
        <span class="wide">
          <Button
            look="quiet"
            icon="keyboard"
            label="Keyboard shortcuts"
            shortcut="?"
            onClick={() => setHelping(true)}
          />
        </span>
        <Button look="quiet" icon="theme" label="Switch between light and dark" onClick={switchTheme} />
        <Button look="quiet" icon="exit" label="Sign out" onClick={onSignOut} />
      </div>
      {helping && <ShortcutHelp onClose={() => setHelping(false)} />}
    </header>
  )
}

/** Leaves the system's theme, or goes back to following it. */
function switchTheme(): void {
  const { dataset } = document.documentElement
  const other = matchMedia('(prefers-color-scheme: dark)').matches ? 'light' : 'dark'
  dataset.theme = dataset.theme === other ? '' : other
  remember('theme', dataset.theme || undefined)
}
