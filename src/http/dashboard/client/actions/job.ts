import type { ActionRequest, ActionResult, Refusal } from '../../../api.ts'
import type { Action, Client } from '../client.ts'

export interface Target {
  readonly request: Pick<ActionRequest, 'ids' | 'filter' | 'body'>
  /** The error that its letters share, if they do. */
  readonly cause?: string
}

export interface Proposal extends Target {
  readonly action: Action
}

/** A proposal that has been counted. */
export interface Plan extends Proposal {
  readonly dryRun: ActionResult
  /** A letter received from this time on is new. It is read off the store, as the browser's clock may be wrong. */
  readonly newSince?: string
}

export const WORDS = {
  replay: { verb: 'Replay', going: 'Replaying', past: 'Replayed' },
  discard: { verb: 'Discard', going: 'Discarding', past: 'Discarded' },
} as const

export async function plan(client: Client, proposal: Proposal, signal: AbortSignal): Promise<Plan> {
  const [dryRun, { dead_letters }] = await Promise.all([
    client.act(proposal.action, { ...proposal.request, dry_run: true }, signal),
    client.list({ status: 'all', limit: 1 }, signal),
  ])
  const newest = dead_letters[0]
  return { ...proposal, dryRun, newSince: newest && new Date(Date.parse(newest.received_at) + 1).toISOString() }
}

/** Carries out a plan step by step. It stops between steps, so its count stays exact and its cursor can resume it. */
export class Job {
  readonly plan: Plan
  state: 'running' | 'stopping' | 'stopped' | 'done' = 'stopped'
  count = 0
  readonly refused: Refusal[] = []
  /** Whether another operator holds the next letter. */
  waiting = false
  error: string | undefined
  readonly #client: Client
  readonly #onChange: () => void
  #cursor: string | null | undefined

  constructor(client: Client, plan: Plan, onChange: () => void) {
    this.plan = plan
    this.#client = client
    this.#onChange = onChange
    this.#cursor = plan.dryRun.start_cursor
  }

  get busy(): boolean {
    return this.state === 'running' || this.state === 'stopping'
  }

  async run(): Promise<void> {
    if (this.state !== 'stopped') return
    this.state = 'running'
    this.error = undefined
    try {
      while (this.state === 'running' && this.#cursor !== null) {
        this.#onChange()
        await this.#step()
      }
    } catch (error) {
      this.error = (error as Error).message
    }
    this.state = this.#cursor === null ? 'done' : 'stopped'
    this.waiting = false
    this.#onChange()
  }

  stop(): void {
    if (this.state !== 'running') return
    this.state = 'stopping'
    this.#onChange()
  }

  async #step(): Promise<void> {
    const { action, request } = this.plan
    const { count, refused, next_cursor } = await this.#client.act(action, { ...request, cursor: this.#cursor })
    this.count += count
    this.refused.push(...refused)
    this.waiting = count + refused.length === 0
    this.#cursor = next_cursor
  }
}
