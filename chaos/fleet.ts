import { setTimeout as sleep } from 'node:timers/promises'
import { spawnNode } from '../test/support/child.ts'
import { EXIT_CODES } from './plan.ts'
import type { Random } from './random.ts'

const PROCESSES = 3
const RESTART_MS = 100

export type Member = ReturnType<typeof spawnNode>

/** Keeps three consumer processes running, and notes each that ends without good cause. */
export class Fleet {
  readonly violations: string[] = []
  started: number = 0
  readonly #members: Member[] = []
  readonly #signalled = new WeakMap<Member, NodeJS.Signals>()
  readonly #supervisors: Promise<void>[]
  #stopping: boolean = false

  constructor(args: string[]) {
    this.#supervisors = Array.from({ length: PROCESSES }, (_, slot) => this.#supervise(slot, args))
  }

  /** One that is consuming. */
  async pick(random: Random): Promise<Member> {
    const slot = random(PROCESSES)
    for (;;) {
      const member = this.#members[slot] as Member
      if (!member.closed && member.stdout.includes('ready')) return member
      await sleep(10)
    }
  }

  async end(member: Member, signal: 'SIGKILL' | 'SIGTERM'): Promise<void> {
    this.#signalled.set(member, signal)
    await member.kill(signal)
  }

  async stop(): Promise<void> {
    this.#stopping = true
    await Promise.all([...this.#members.map((member) => this.end(member, 'SIGKILL')), ...this.#supervisors])
  }

  async #supervise(slot: number, args: string[]): Promise<void> {
    while (!this.#stopping) {
      const member = spawnNode(new URL('consumer.ts', import.meta.url), { args })
      this.#members[slot] = member
      this.started++
      const { code, signal } = await member.exited
      const sent = this.#signalled.get(member)
      const asked = sent === 'SIGKILL' || (sent === 'SIGTERM' && code === 0)
      if (!asked && code !== EXIT_CODES.poisoned && code !== EXIT_CODES.couldNotStart) {
        this.violations.push(`A process ended with ${signal ?? code} after ${sent ?? 'no signal'}: ${member.stderr}`)
      }
      await sleep(RESTART_MS)
    }
  }
}
