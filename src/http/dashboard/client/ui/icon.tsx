import type { VNode } from 'preact'

const PATHS = {
  alert: 'M12 3 2 20h20zM12 10v4M12 17v.1',
  check: 'm5 12.5 5 5 9-11',
  close: 'M6 6l12 12M18 6 6 18',
  copy: 'M9 9h11v11H9zM5 15H4V4h11v1',
  discard: 'M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13',
  down: 'm6 9 6 6 6-6',
  download: 'M12 4v11m-5-4 5 5 5-5M5 20h14',
  edit: 'm4 20 1-5L16 4l4 4L9 19zM14 6l4 4',
  exit: 'M10 4H5v16h5M10 12h10m-4-4 4 4-4 4',
  keyboard: 'M3 6h18v12H3zM7 10h.1M12 10h.1M17 10h.1M8 14h8',
  link: 'M10 7l2-2a4.5 4.5 0 0 1 7 7l-2 2M14 17l-2 2a4.5 4.5 0 0 1-7-7l2-2M9 15l6-6',
  logo: 'M10 7h4M8 12h8M6 17h12',
  replay: 'M4 4v5h5M4.5 9A8 8 0 1 1 4 13',
  search: 'm20 20-4.5-4.5M4 10.5a6.5 6.5 0 1 0 13 0 6.5 6.5 0 1 0-13 0',
  theme: 'M20 14A8.3 8.3 0 1 1 10 4a7 7 0 0 0 10 10z',
  up: 'm6 15 6-6 6 6',
} as const

export type IconName = keyof typeof PATHS

export function Icon({ name }: { name: IconName }): VNode {
  return (
    <svg class={`icon icon-${name}`} viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  )
}
