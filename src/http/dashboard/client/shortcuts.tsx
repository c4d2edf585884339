import type { VNode } from 'preact'
import { Button } from './ui/button.tsx'
import { Dialog } from './ui/dialog.tsx'

const SHORTCUTS = [
  ['/', 'Search'],
  ['j', 'Next cause or letter'],
  ['k', 'Previous cause or letter'],
  ['Enter', 'Open it'],
  ['x', 'Select the letter'],
  ['r', 'Replay'],
  ['d', 'Discard'],
  ['s', 'Stop or resume'],
  ['e', 'Edit the open letter'],
  ['Esc', 'Close'],
] as const

/** Presses the control that declares the key: in the topmost dialog, or else in the focused row, or else on the page. */
export function pressShortcut(event: KeyboardEvent): void {
  const target = event.target as HTMLElement
  if (
    event.ctrlKey ||
    event.metaKey ||
    event.altKey ||
    target.matches('input:not([type=checkbox]), textarea, select')
  ) {
    return
  }
  const dialog = target.closest('dialog') ?? [...document.querySelectorAll('dialog[open]')].at(-1)
  const selector = `[aria-keyshortcuts="${CSS.escape(event.key)}"]`
  const row = target.closest('[data-row]')
  const control = dialog
    ? dialog.querySelector<HTMLElement>(selector)
    : (row?.querySelector<HTMLElement>(selector) ??
      document.querySelector<HTMLElement>(`${selector}:not([data-row] *)`))

  if (control?.matches('[type=search]')) control.focus()
  else if (control) control.click()
  else if (!dialog && (event.key === 'j' || event.key === 'k')) step(row, event.key === 'j' ? 1 : -1)
  else return
  event.preventDefault()
}

function step(row: Element | null, by: number): void {
  const stops = [...document.querySelectorAll<HTMLElement>('[data-step]')]
  stops[stops.findIndex((stop) => row?.contains(stop)) + by]?.focus()
}

export function ShortcutHelp({ onClose }: { onClose(): void }): VNode {
  return (
    <Dialog look="modal" label="Keyboard shortcuts" light onDismiss={onClose}>
      <h2>Keyboard shortcuts</h2>
      <dl class="shortcuts">
        {SHORTCUTS.map(([key, meaning]) => (
          <div key={key} class="row">
            <dt class="grow">{meaning}</dt>
            <dd>
              <kbd>{key}</kbd>
            </dd>
          </div>
        ))}
      </dl>
      <footer>
        <Button onClick={onClose}>Close</Button>
      </footer>
    </Dialog>
  )
}
