import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks'

export interface Resource<Data> {
  readonly data?: Data
  readonly error?: string
  /** The data answers an earlier question, and the new answer is on its way. */
  readonly stale: boolean
}

const pause = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms))

/**
 * Loads at once when `question` changes. When only `revision` does, it loads again after the load under way and a rest
 * as long as that took, so that a slow database is never asked faster than it answers.
 */
export function useResource<Data>(
  load: (signal: AbortSignal) => Promise<Data>,
  question: unknown,
  revision?: unknown,
): Resource<Data> {
  const key = JSON.stringify(question)
  const [state, setState] = useState<{ key?: string; data?: Data; error?: string }>({})
  const wake = useRef(() => {})

  useLayoutEffect(() => {
    const controller = new AbortController()
    const { signal } = controller
    async function keepLoading(): Promise<void> {
      while (!signal.aborted) {
        const outdated = new Promise<void>((resolve) => {
          wake.current = resolve
        })
        const startedAt = performance.now()
        const outcome = await load(signal).then(
          (data) => ({ data }),
          (error: Error) => ({ error: error.message }),
        )
        if (signal.aborted) return
        setState((last) => ({ key, data: last.key === key ? last.data : undefined, ...outcome }))
        await Promise.all([outdated, pause(Math.min(performance.now() - startedAt, 5_000))])
      }
    }
    void keepLoading()
    return () => controller.abort()
  }, [key])

  const loadedRevision = useRef(revision)
  useEffect(() => {
    if (loadedRevision.current !== revision) wake.current()
    loadedRevision.current = revision
  }, [revision])

  const stale = state.key !== key
  return { data: state.data, error: stale ? undefined : state.error, stale }
}
