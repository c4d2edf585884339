import { createTestQueue } from 'settleq/testing'

/** A test queue with one consumer of every topic, and the lines that it logs. */
export function queueWith(handle, { consumer, ...options } = {}) {
  const logs = []
  const keep = (fields, msg) => logs.push({ msg, ...fields })
  const logger = { info: keep, warn: keep, error: keep }
  const queue = createTestQueue({ consumers: [{ name: 'all', topic: '*', handle, ...consumer }], logger, ...options })
  return Object.assign(queue, { logs })
}

export function throwing(error) {
  return () => {
    throw error
  }
}

export function never() {
  return new Promise(() => {})
}
