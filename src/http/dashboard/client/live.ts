import { useEffect, useState } from 'preact/hooks'
import type { Info, Stats } from '../../api.ts'
import type { Client } from './client.ts'
import { type Resource, useResource } from './resource.ts'

const BEAT_MS = 2_000
const ATTENTION_SPAN_MS = 15 * 60_000
const SIGNS_OF_LIFE = ['pointermove', 'pointerdown', 'wheel', 'keydown', 'visibilitychange']

export interface Live {
  readonly info: Info | undefined
  readonly stats: Resource<Stats>
  /** How many times the stats have been polled. */
  readonly beat: number
  readonly state: 'Connecting' | 'Live' | 'Paused' | 'Offline'
}

/** Polls the stats for as long as someone is looking. */
export function useLive(client: Client, revision: unknown): Live {
  const [beat, setBeat] = useState(0)
  const [paused, setPaused] = useState(false)
  const stats = useResource((signal) => client.stats(signal), 'stats', `${beat} ${revision}`)
  const { data: info } = useResource((signal) => client.info(signal), 'info', !stats.error)

  useEffect(() => {
    let touchedAt = Date.now()

    const touch = (): void => {
      touchedAt = Date.now()
    }
    const listening = new AbortController()
    for (const type of SIGNS_OF_LIFE) addEventListener(type, touch, { signal: listening.signal })
    const timer = setInterval(() => {
      const unwatched = document.hidden || Date.now() - touchedAt > ATTENTION_SPAN_MS
      setPaused(unwatched)
      if (!unwatched) setBeat((last) => last + 1)
    }, BEAT_MS)
    return () => {
      listening.abort()
      clearInterval(timer)
    }
  }, [])

  return { info, stats, beat, state: stats.error ? 'Offline' : paused ? 'Paused' : stats.data ? 'Live' : 'Connecting' }
}
