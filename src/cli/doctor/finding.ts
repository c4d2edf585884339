export interface Finding {
  /** An `error` loses messages, leaks or does not start, and fails the command. */
  readonly level: 'ok' | 'skipped' | 'warning' | 'error'
  /** Stable, for scripts. */
  readonly check: string
  readonly message: string
  readonly fix?: string
}

export function passed(check: string, message: string): Finding {
  return { level: 'ok', check, message }
}

export function problem(level: Exclude<Finding['level'], 'ok'>, check: string, message: string, fix: string): Finding {
  return { level, check, message, fix }
}
