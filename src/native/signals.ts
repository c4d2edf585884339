const SIGNALS = ['SIGTERM', 'SIGINT'] as const

const subscribers = new Set<() => void>()

function notify(): void {
  for (const subscriber of [...subscribers]) subscriber()
}

/** One pair of listeners serves every subscriber, and goes with the last. Returns the way to unsubscribe. */
export function onSignal(subscriber: () => void): () => void {
  if (subscribers.size === 0) for (const signal of SIGNALS) process.on(signal, notify)
  subscribers.add(subscriber)
  return () => {
    subscribers.delete(subscriber)
    if (subscribers.size === 0) for (const signal of SIGNALS) process.off(signal, notify)
  }
}
