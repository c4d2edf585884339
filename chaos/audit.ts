import type { Entry } from './ledger.ts'
import type { Sent } from './plan.ts'

export interface Evidence {
  readonly sent: readonly Sent[]
  readonly ledger: readonly Entry[]
  readonly letters: readonly { id: string; reason: string; error: string }[]
  /** By account. Each began at 0. */
  readonly balances: readonly number[]
}

/** Every promise that the run broke. */
export function audit(evidence: Evidence): string[] {
  return [...auditOutcomes(evidence), ...auditOrder(evidence), ...auditBalances(evidence)]
}

function* auditOutcomes({ sent, ledger, letters }: Evidence): Iterable<string> {
  const handled = new Set(ledger.filter(({ step }) => step === 'done').map(({ id }) => id))
  const lettersOf = Map.groupBy(letters, ({ id }) => id)
  for (const { id, doom, accepted } of sent) {
    const [letter, ...more] = lettersOf.get(id) ?? []
    lettersOf.delete(id)
    if (more.length > 0) yield `${id} has ${1 + more.length} dead letters`
    if (letter && letter.reason !== doom) {
      yield `${id} (${doom ?? 'healthy'}) is a dead letter with reason ${letter.reason}: ${letter.error}`
    }
    if (accepted && !letter && !handled.has(id)) yield `${id} was lost`
  }
  for (const id of lettersOf.keys()) yield `${id} is a dead letter, and was never sent`
}

function* auditOrder({ sent, ledger }: Evidence): Iterable<string> {
  const places = new Map<string, { key: string; place: number; previous: Sent | undefined }>()
  const lastOfKey = new Map<string, Sent>()
  for (const [place, event] of sent.entries()) {
    if (event.key === undefined || !event.accepted) continue
    places.set(event.id, { key: event.key, place, previous: lastOfKey.get(event.key) })
    lastOfKey.set(event.key, event)
  }

  const seen = { start: new Set<string>(), done: new Set<string>() }
  const reached = new Map<string, number>()
  // A process that is frozen as a handler begins notes that start late, as the first thing it does on waking.
  const justWoken = new Set<number>()
  for (const { step, pid, id } of ledger) {
    const excused = justWoken.delete(pid)
    if (step === 'thaw') justWoken.add(pid)
    else seen[step].add(id)
    const event = places.get(id)
    if (step !== 'start' || !event) continue
    const { key, place, previous } = event
    if (previous && !seen[previous.doom ? 'start' : 'done'].has(previous.id)) yield `${id} overtook ${previous.id}`
    if (place >= (reached.get(key) ?? 0)) reached.set(key, place)
    else if (!excused) yield `${id} ran after a later event of its key`
  }
}

function* auditBalances({ sent, balances }: Evidence): Iterable<string> {
  const expected = new Map<number, number>()
  for (const { from, to, amount } of sent.flatMap(({ transfer }) => transfer ?? [])) {
    expected.set(from, (expected.get(from) ?? 0) - amount)
    expected.set(to, (expected.get(to) ?? 0) + amount)
  }
  for (const account of new Set([...balances.keys(), ...expected.keys()])) {
    const [actual, due] = [balances[account], expected.get(account) ?? 0]
    if (actual !== due) yield `account ${account} holds ${actual}, not ${due}`
  }
}
