import type { ActionName, ActionRequest, ActionResult, Refusal } from '../../http/api.ts'
import { readText } from '../../native/resources/files.ts'
import { SettleqError } from '../../ports/errors.ts'
import { type Api, withApi } from '../api.ts'
import { EXIT, withOutcome } from '../failure.ts'
import { confirm, counted, interruptible, numeral, oneLine, report, say, withProgress } from '../terminal.ts'
import { type FilterOptions, filterOf } from './filter.ts'

interface ActOptions extends FilterOptions {
  all?: boolean
  dryRun?: boolean
  yes?: boolean
  body?: string
}

/** `refused` holds only the first few, so that memory stays flat. */
interface Tally {
  count: number
  refused_count: number
  refused: Refusal[]
}

const WORDS = {
  replay: { ask: 'Replay', done: 'Replayed' },
  discard: { ask: 'Discard', done: 'Discarded' },
  purge: { ask: 'Permanently delete', done: 'Deleted' },
}
const REFUSALS_KEPT = 1_000
const REFUSALS_SHOWN = 10

export async function act(action: ActionName, ids: string[], options: ActOptions): Promise<void> {
  const request = await requestOf(action, ids, options)
  const { ask, done } = WORDS[action]
  const tally: Tally = { count: 0, refused_count: 0, refused: [] }

  await withApi(options, async (api) => {
    const plan = await step(api, action, { ...request, dry_run: true })
    if (options.dryRun || plan.count === 0) return add(tally, plan)
    if (!options.yes) await confirm(`${ask} ${describePlan(plan, request)} at ${api.place}?`)
    const soFar = (): string => `${done} ${numeral(tally.count)} of ${counted(plan.count, 'letter')}`
    try {
      // The dry run's cursor keeps out letters that arrive after they were counted.
      await runSteps(api, action, { ...request, cursor: plan.start_cursor }, tally, soFar)
    } catch (error) {
      throw withOutcome(error, `${soFar()}. Run it again for the rest.`)
    }
  })

  if (tally.refused_count > 0) process.exitCode = EXIT.failed
  const verb = options.dryRun ? `Would ${action}` : done
  await report(options, tally, ({ count }) => `${verb} ${counted(count, 'letter')}.`)
  if (tally.refused_count > 0 && !options.json) await say(describeRefusals(tally))
}

async function requestOf(action: ActionName, ids: string[], options: ActOptions): Promise<ActionRequest> {
  // A status alone is every letter that has it, so it needs --all.
  const { status, ...conditions } = filterOf(options)
  const filtered = Object.values(conditions).some((value) => value !== undefined)
  if ([ids.length > 0, filtered, options.all].filter(Boolean).length !== 1 || (ids.length > 0 && status)) {
    throw new SettleqError(
      'INVALID_OPTION',
      `Say what to ${action} in one way: ids, a filter such as --group, or --all.`,
    )
  }
  const body = options.body === undefined ? undefined : await readText(options.body)
  if (ids.length > 0) return { ids, body }
  return { filter: { ...conditions, status: status ?? (action === 'purge' ? 'resolved' : 'dead') }, body }
}

/** It names the status, which tells a purge that tidies up from one that loses messages. */
function describePlan({ count }: ActionResult, { filter }: ActionRequest): string {
  const status = filter?.status === 'all' ? 'dead or resolved' : filter?.status
  return counted(count, status ? `${status} letter` : 'letter')
}

function runSteps(
  api: Api,
  action: ActionName,
  first: ActionRequest,
  tally: Tally,
  soFar: () => string,
): Promise<void> {
  return interruptible((signal) =>
    withProgress(async (show) => {
      for (let { cursor } = first; cursor !== null; ) {
        signal.throwIfAborted()
        const result = await step(api, action, { ...first, cursor })
        add(tally, result)
        cursor = result.next_cursor
        const waiting = cursor !== null && result.count + result.refused.length === 0
        show(waiting ? `${soFar()}; waiting for another operator` : soFar())
      }
    }),
  )
}

function step(api: Api, action: ActionName, request: ActionRequest): Promise<ActionResult> {
  return api.post(`dead-letters/${action}`, JSON.stringify(request))
}

function add(tally: Tally, { count, refused }: ActionResult): void {
  tally.count += count
  tally.refused_count += refused.length
  tally.refused.push(...refused.slice(0, REFUSALS_KEPT - tally.refused.length))
}

function describeRefusals({ refused, refused_count }: Tally): string {
  const lines = refused.slice(0, REFUSALS_SHOWN).map(({ id, reason }) => oneLine(`${id}: ${reason}`))
  if (refused_count > lines.length) lines.push(`and ${numeral(refused_count - lines.length)} more`)
  return [`Refused ${counted(refused_count, 'letter')}:`, ...lines].join('\n  ')
}
