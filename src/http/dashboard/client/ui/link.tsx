import type { ComponentChildren, VNode } from 'preact'
import { linkTo, navigate, type View } from '../view.ts'

interface LinkProps {
  /** What changes in the view. */
  to: View
  class?: string
  title?: string
  'aria-label'?: string
  'aria-current'?: boolean
  /** Whether J and K stop here. */
  'data-step'?: boolean
  children: ComponentChildren
}

export function Link({ to, children, ...rest }: LinkProps): VNode {
  function follow(event: MouseEvent): void {
    if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return
    event.preventDefault()
    navigate(to)
  }

  return (
    <a href={linkTo(to)} onClick={follow} {...rest}>
      {children}
    </a>
  )
}
