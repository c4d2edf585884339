import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import { compact, dayAndMinute, number, plural, visible } from '../format.ts'
import { navigate } from '../view.ts'
import { roundUp, ticksBetween } from './axes.ts'
import { COLOURED_CAUSES, colourClass } from './colours.ts'
import { type Bar, type Overview, sum } from './load.ts'

const KEY_STEPS: Record<string, number> = { ArrowLeft: -1, ArrowRight: 1 }

/** Stacked bars. The pointer or the arrow keys read one; a click, a drag or Enter narrows the view to that time. */
export function Chart({ overview }: { overview: Overview }): VNode {
  const { bars, barMs, colours } = overview
  const [pointed, setPointed] = useState<number>()
  const [anchor, setAnchor] = useState<number>()
  const ceiling = roundUp(Math.max(...bars.map(({ count }) => count)))
  const at = Math.min(pointed ?? bars.length, bars.length - 1)
  const [from, to] = [Math.min(anchor ?? at, at), Math.max(anchor ?? at, at)]
  const bar = bars[at] as Bar
  const startOf = (index: number): number => (bars[0] as Bar).start + index * barMs

  function indexUnder(event: PointerEvent): number {
    const { left, width } = (event.currentTarget as Element).getBoundingClientRect()
    return Math.max(0, Math.min(Math.floor(((event.clientX - left) / width) * bars.length), bars.length - 1))
  }

  function leave(): void {
    setPointed(undefined)
    setAnchor(undefined)
  }

  function narrow(): void {
    const time = (index: number): string => new Date(startOf(index)).toISOString()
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
              <i key={rank} class={colourClass(colours, rank)} style={{ height: `${(count / ceiling) * 100}%` }} />
            ))}
          </div>
        ))}
        {pointed !== undefined && <Reading bar={bar} overview={overview} place={(at + 0.5) / bars.length} />}
      </div>
      <div class="ticks" aria-hidden="true">
        {ticksBetween(startOf(0), startOf(bars.length)).map(({ label, place }) => (
          <span key={place} style={{ left: `${place * 100}%` }}>
            {label}
          </span>
        ))}
      </div>
    </div>
  )
}

function Reading({ bar, overview, place }: { bar: Bar; overview: Overview; place: number }): VNode {
  return (
    <div class="reading" style={place < 0.5 ? { left: `${place * 100}%` } : { right: `${(1 - place) * 100}%` }}>
      <p class="row">
        <b class="grow">{dayAndMinute(bar.start)}</b>
        <b>{number(bar.count)}</b>
      </p>
      {shares(bar).map(([rank, count]) => (
        <p key={rank} class="row">
          <i class={`swatch ${colourClass(overview.colours, rank)}`} />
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
