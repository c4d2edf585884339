import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import { compact, day, dayAndMinute, minute, number, plural, visible } from '../format.ts'
import { navigate } from '../view.ts'
import { type Bar, COLOURED_CAUSES, type Overview, sum } from './load.ts'

const DAY_MS = 86_400_000
const KEY_STEPS: Record<string, number> = { ArrowLeft: -1, ArrowRight: 1 }

export const colourOf = (rank: number): string => `series-${Math.min(rank, COLOURED_CAUSES)}`

/** Stacked bars. The pointer or the arrow keys read one; a click, a drag or Enter narrows the view to that time. */
export function Chart({ overview }: { overview: Overview }): VNode {
  const { bars, barMs } = overview
  const [pointed, setPointed] = useState<number>()
  const [anchor, setAnchor] = useState<number>()
  const ceiling = roundUp(Math.max(...bars.map(({ count }) => count)))
  const at = Math.min(pointed ?? bars.length, bars.length - 1)
  const [from, to] = [Math.min(anchor ?? at, at), Math.max(anchor ?? at, at)]
  const bar = bars[at] as Bar
  const place = (index: number): string => `${((index + 0.5) / bars.length) * 100}%`

  function indexUnder(event: PointerEvent): number {
    const { left, width } = (event.currentTarget as Element).getBoundingClientRect()
    return Math.max(0, Math.min(Math.floor(((event.clientX - left) / width) * bars.length), bars.length - 1))
  }

  function leave(): void {
    setPointed(undefined)
    setAnchor(undefined)
  }

  function narrow(): void {
    const time = (index: number): string => new Date((bars[0] as Bar).start + index * barMs).toISOString()
    if (bars.slice(from, to + 1).some(({ count }) => count > 0)) navigate({ since: time(from), until: time(to + 1) })
    leave()
  }

  function press(event: KeyboardEvent): void {
    const step = KEY_STEPS[event.key]
    if (step) setPointed(Math.max(0, Math.min(at + step, bars.length - 1)))
    else if (event.key === 'Enter') narrow()
    else return
    event.preventDefault()
  }

  const stride = Math.ceil(bars.length / 6)
  const tick = barMs >= DAY_MS || barMs * stride >= DAY_MS ? day : barMs * bars.length > DAY_MS ? dayAndMinute : minute
  return (
    <div class="chart">
      <div class="scale" aria-hidden="true">
        {[ceiling, ceiling / 2, 0].map((value) => (
          <span key={value}>{compact(value)}</span>
        ))}
      </div>
      <div
        class="plot"
        role="slider"
        tabIndex={0}
        aria-label="Failures over time"
        aria-valuemax={bars.length - 1}
        aria-valuenow={at}
        aria-valuetext={`${dayAndMinute(bar.start)}: ${plural(bar.count, 'letter')}`}
        onPointerMove={(event) => setPointed(indexUnder(event))}
        onPointerDown={(event) => {
          setPointed(indexUnder(event))
          // A finger has no hover, so its tap reads the bar.
          if (event.pointerType === 'touch' || event.button !== 0) return
          setAnchor(indexUnder(event))
          event.currentTarget.setPointerCapture(event.pointerId)
        }}
        onPointerUp={() => anchor !== undefined && narrow()}
        onPointerLeave={({ pointerType }) => pointerType !== 'touch' && leave()}
        onBlur={leave}
        onKeyDown={press}
      >
        {bars.map((each, index) => (
          <div key={each.start} class={pointed !== undefined && index >= from && index <= to ? 'bar pointed' : 'bar'}>
            {shares(each).map(([rank, count]) => (
              <i key={rank} class={colourOf(rank)} style={{ height: `${(count / ceiling) * 100}%` }} />
            ))}
          </div>
        ))}
        {pointed !== undefined && (
          <Reading bar={bar} overview={overview} side={at < bars.length / 2 ? 'end' : 'start'} />
        )}
      </div>
      <div class="ticks" aria-hidden="true">
        {bars.map(
          ({ start }, index) =>
            index % stride === stride >> 1 && (
              <span key={start} style={{ left: place(index) }}>
                {tick(start)}
              </span>
            ),
        )}
      </div>
    </div>
  )
}

function Reading({ bar, overview, side }: { bar: Bar; overview: Overview; side: string }): VNode {
  return (
    <div class={`reading ${side}`}>
      <p class="row">
        <b class="grow">{dayAndMinute(bar.start)}</b>
        <b>{number(bar.count)}</b>
      </p>
      {shares(bar).map(([rank, count]) => (
        <p key={rank} class="row">
          <i class={`swatch ${colourOf(rank)}`} />
          <span class="grow clip muted">
            {visible((rank < COLOURED_CAUSES && overview.causes[rank]?.error) || 'Other causes')}
          </span>
          {number(count)}
        </p>
      ))}
    </div>
  )
}

/** Pairs of a cause's rank and its count, without the empty ones. */
function shares({ count, parts }: Bar): [number, number][] {
  const all: [number, number][] = [...parts.entries(), [COLOURED_CAUSES, count - sum(parts)]]
  return all.filter(([, share]) => share > 0)
}

/** A round top for the scale, whose half is a whole number. */
function roundUp(highest: number): number {
  const half = Math.max(highest / 2, 1)
  const magnitude = 10 ** Math.floor(Math.log10(half))
  return 2 * Math.ceil(half / magnitude) * magnitude
}
