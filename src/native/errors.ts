import { describeError, summarise } from '../core/describe-error.ts'
import { cleanText } from '../core/text.ts'
import { SettleqError, type Subject } from '../ports/index.ts'

const MOST_NAMED = 10

/** A signal interrupted `pipeTo`. What was not moved is still in the source. */
export class PipelineStoppedError extends SettleqError {
  override readonly name: string = 'PipelineStoppedError'

  constructor() {
    super('PIPELINE_STOPPED', 'A signal stopped the transfer. What was not moved is still queued: run it again.')
  }
}

/** The shutdown budget ran out. */
export class PipelineShutdownTimeoutError extends SettleqError {
  override readonly name: string = 'PipelineShutdownTimeoutError'
  /** The messages that were left unfinished, and will be delivered again. */
  readonly abandoned: readonly Subject[]

  constructor(budgetMs: number, abandoned: readonly Subject[] = []) {
    const names = abandoned.slice(0, MOST_NAMED).map(({ eventId, messageId }) => cleanText(eventId ?? messageId, 100))
    const more = abandoned.length > MOST_NAMED ? ` and ${abandoned.length - MOST_NAMED} more` : ''
    const left = names.length > 0 ? ` Abandoned, to be delivered again: ${JSON.stringify(names)}${more}.` : ''
    super(
      'SHUTDOWN_TIMEOUT',
      `Shutdown did not end within ${budgetMs} ms.${left} Raise shutdown.timeout to wait longer.`,
    )
    this.abandoned = abandoned
  }
}

/** The `shutdown` option is not valid. */
export class ShutdownConfigurationError extends SettleqError {
  override readonly name: string = 'ShutdownConfigurationError'

  constructor(message: string) {
    super('INVALID_SHUTDOWN', message)
  }
}

/** Gives a code to what an adapter or a sink threw. `what` is the start of a sentence: "… failed". */
export function adapterFailure(what: string, cause: unknown): SettleqError {
  if (cause instanceof SettleqError) return cause
  return new SettleqError('ADAPTER_FAILED', `${what} failed: ${summarise(describeError(cause))}`, { cause })
}
