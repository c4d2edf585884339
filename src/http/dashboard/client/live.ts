import { useEffect, useRef, useState } from 'preact/hooks'
import type { Info, Stats } from '../../api.ts'
import type { Client } from './client.ts'
import { type Resource, useResource } from './resource.ts'

const SHORTEST_BEAT_MS = 2_000
const ATTENTION_SPAN_MS = 15 * 60_000
const SIGNS_OF_LIFE = ['pointermove', 'pointerdown', 'wheel', 'keydown', 'visibilitychange']
/** D1 bills for each row read, and a count reads every dead letter. */
const D1_REST_MS_PER_LETTER = 0.5

export interface Live {
  readonly info: Info | undefined
  readonly stats: Resource<Stats>
  /** Changes whenever the stats are asked for again. */
  readonly beat: number
  readonly state: 'Connecting' | 'Live' | 'Paused' | 'Offline'
}

/** Polls the stats for as long as someone is looking. */
export function useLive(client: Client, revision: unknown): Live {
  const [beat, setBeat] = useState(Date.now)
  const [paused, setPaused] = useState(false)
  const stats = useResource((signal) => client.stats(signal), 'stats', `${beat} ${revision}`)
  const { data: info } = useResource((signal) => client.info(signal), 'info', !stats.error)
  const restMs = useRef(0)
  restMs.current = info?.store === 'd1' ? (stats.data?.dead ?? 0) * D1_REST_MS_PER_LETTER : 0

  useEffect(() => {
    let touchedAt = Date.now()
    const touch = (): void => {
      touchedAt = Date.now()
    }
    const listening = new AbortController()
    for (const type of SIGNS_OF_LIFE) addEventListener(type, touch, { signal: listening.signal })
    const timer = setInterval(() => {
      const now = Date.now()
      const unwatched = document.hidden || now - touchedAt > ATTENTION_SPAN_MS
      setPaused(unwatched)
      if (!unwatched) setBeat((last) => (now - last >= restMs.current ? now : last))
    }, SHORTEST_BEAT_MS)
    return () => {
      listening.abort()
      clearInterval(timer)
    }
  }, [])

  return { info, stats, beat, state: stats.error ? 'Offline' : paused ? 'Paused' : stats.data ? 'Live' : 'Connecting' }
}
