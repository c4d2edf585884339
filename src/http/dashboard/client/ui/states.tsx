import type { ComponentChildren, VNode } from 'preact'
import { visible } from '../format.ts'
import { Icon, type IconName } from './icon.tsx'

export function Skeleton({ rows }: { rows: number }): VNode {
  return (
    <div class="skeleton" role="status" aria-label="Loading">
      {Array.from({ length: rows }, (_, row) => (
        <span key={row} />
      ))}
    </div>
  )
}

export function Empty(props: { icon: IconName; title: string; children: ComponentChildren }): VNode {
  return (
    <div class="empty">
      <Icon name={props.icon} />
      <h2>{props.title}</h2>
      {props.children}
    </div>
  )
}

export function Problem({ message, children }: { message: string; children?: ComponentChildren }): VNode {
  return (
    <div class="problem" role="alert">
      <Icon name="alert" />
      <p>{visible(message)}</p>
      {children}
    </div>
  )
}
