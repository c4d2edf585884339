import type { ComponentChildren, VNode } from 'preact'
import { useLayoutEffect, useRef } from 'preact/hooks'

interface DialogProps {
  label: string
  look: 'modal' | 'drawer'
  /** Asked for by Escape. The dialog stays open for as long as it is rendered. */
  onDismiss(): void
  /** Whether a click outside dismisses it too. */
  light?: boolean
  children: ComponentChildren
}

export function Dialog({ label, look, onDismiss, light, children }: DialogProps): VNode {
  const dialog = useRef<HTMLDialogElement>(null)
  useLayoutEffect(() => {
    const [element, opener] = [dialog.current, document.activeElement as HTMLElement | null]
    element?.showModal()
    return () => {
      element?.close()
      opener?.focus({ preventScroll: true })
    }
  }, [])

  function dismiss(event: Event): void {
    event.preventDefault()
    onDismiss()
  }

  return (
    <dialog
      ref={dialog}
      class={look}
      aria-label={label}
      // A browser lets a page refuse `cancel` only once in a row, but always lets it refuse the key.
      onKeyDown={(event) => event.key === 'Escape' && dismiss(event)}
      onCancel={dismiss}
      onMouseDown={(event) => light && event.target === dialog.current && dismiss(event)}
    >
      <div>{children}</div>
    </dialog>
  )
}
