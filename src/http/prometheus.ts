export type Labels = Readonly<Record<string, string>>

export interface Sample {
  readonly labels: Labels
  readonly value: number
  /** Such as `_bucket`, for the parts of a histogram. */
  readonly suffix?: string
}

/** One metric in Prometheus' text format. */
export function family(
  name: string,
  type: 'counter' | 'gauge' | 'histogram',
  help: string,
  samples: readonly Sample[],
): string {
  const lines = samples.map(
    ({ labels, value, suffix = '' }) => `settleq_${name}${suffix}{${labelText(labels)}} ${value}\n`,
  )
  return `# HELP settleq_${name} ${help}\n# TYPE settleq_${name} ${type}\n${lines.join('')}`
}

function labelText(labels: Labels): string {
  const escaped = (value: string): string => value.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')
  return Object.entries(labels)
    .map(([name, value]) => `${name}="${escaped(value)}"`)
    .join()
}
