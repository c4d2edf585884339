import type { ComponentChildren, VNode } from 'preact'
import { useEffect, useState } from 'preact/hooks'
import { Icon, type IconName } from './icon.tsx'

interface ButtonProps {
  onClick(): void
  look?: 'primary' | 'danger' | 'quiet'
  icon?: IconName
  /** The name of a button that shows only its icon. */
  label?: string
  /** The key that presses it. */
  shortcut?: string
  autofocus?: boolean
  disabled?: boolean
  children?: ComponentChildren
}

export function Button({ look, icon, label, shortcut, children, ...rest }: ButtonProps): VNode {
  return (
    <button
      type="button"
      class={`button ${look ?? ''} ${children ? '' : 'square'}`}
      aria-label={label}
      aria-keyshortcuts={shortcut}
      title={label}
      {...rest}
    >
      {icon && <Icon name={icon} />}
      {children}
    </button>
  )
}

export function CopyButton({ text, label, icon }: { text: string; label: string; icon?: IconName }): VNode {
  const [outcome, setOutcome] = useState<string>()
  useEffect(() => {
    const timer = setTimeout(() => setOutcome(undefined), 2_500)
    return () => clearTimeout(timer)
  }, [outcome])

  async function copy(): Promise<void> {
    try {
      await navigator.clipboard.writeText(text)
      setOutcome('Copied')
    } catch {
      setOutcome('The browser does not allow copying here')
    }
  }

  return (
    <span class="copy">
      <span role="status">{outcome}</span>
      <Button look="quiet" icon={icon ?? 'copy'} label={label} onClick={copy} />
    </span>
  )
}
