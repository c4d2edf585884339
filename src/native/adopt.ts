import { EventEmitter } from 'node:events'
import { durationOption } from '../core/options.ts'
import { toBatchAdapter } from '../engine/basic-adapter.ts'
import type { Adapter, BatchAdapter, Duration } from '../ports/index.ts'

const SHORTEST_LEASE_MS = 100

function ignore(): void {}

/** A caller's adapter in the engine's form. */
export function adopt(adapter: Adapter, defaultName?: string): BatchAdapter {
  const batchAdapter = toBatchAdapter(adapter, defaultName)
  // Its `error` events are its own, but Node throws one that has no listener.
  if (adapter instanceof EventEmitter) adapter.off('error', ignore).on('error', ignore)
  return batchAdapter
}

export function leaseOption(lease: Duration = '30s'): number {
  return durationOption('lease', lease, SHORTEST_LEASE_MS)
}
