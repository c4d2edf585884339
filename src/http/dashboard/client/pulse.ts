import { useEffect, useState } from 'preact/hooks'

const ATTENDED_MS = 2_000
const UNATTENDED_MS = 60_000
const ATTENTION_SPAN_MS = 120_000

/** A number that rises when live figures are due. Counting costs money on some stores, so a forgotten tab slows down. */
export function usePulse(): number {
  const [beatAt, setBeatAt] = useState(0)
  useEffect(() => {
    let touchedAt = Date.now()
    const touch = (): void => {
      touchedAt = Date.now()
    }
    const listening = new AbortController()
    for (const type of ['pointermove', 'pointerdown', 'keydown', 'visibilitychange']) {
      addEventListener(type, touch, { signal: listening.signal })
    }
    const timer = setInterval(() => {
      if (document.hidden) return
      const now = Date.now()
      setBeatAt((last) => (now - touchedAt < ATTENTION_SPAN_MS || now - last >= UNATTENDED_MS ? now : last))
    }, ATTENDED_MS)
    return () => {
      listening.abort()
      clearInterval(timer)
    }
  }, [])
  return beatAt
}
