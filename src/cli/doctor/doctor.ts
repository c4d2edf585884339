import { readFile } from 'node:fs/promises'
import { dirname, resolve } from 'node:path'
import { DEFAULT_POLICY, retryPolicy } from '../../core/policy.ts'
import { SettleqError } from '../../ports/index.ts'
import { loadConsumerModule } from '../consumer-module.ts'
import { EXIT } from '../failure.ts'
import type { PlaceOptions } from '../place.ts'
import { counted, oneLine, report } from '../terminal.ts'
import { type Finding, problem } from './finding.ts'
import { checkPlace } from './place-checks.ts'
import { checkWorker } from './worker-checks.ts'
import { findWranglerConfig, readWranglerConfig, type WranglerConfig } from './wrangler-config.ts'

interface DoctorOptions extends PlaceOptions {
  env?: string
  consumers?: string
  maxAttempts?: number
  json?: boolean
}

export async function doctor(given: string | undefined, options: DoctorOptions): Promise<void> {
  const path = given ?? findWranglerConfig()
  if (!path && (options.env || options.consumers || options.maxAttempts)) {
    throw new SettleqError('INVALID_OPTION', '--env, --consumers and --max-attempts need a wrangler config. Name one.')
  }
  const config = path ? await readWranglerConfig(path, options.env) : undefined
  const findings = [...(config ? await checkConfig(config, options) : []), ...(await checkPlace(options, config))]
  if (findings.every(({ level }) => level === 'skipped')) {
    throw new SettleqError('INVALID_OPTION', 'There is nothing to check. Name a wrangler config, --database or --url.')
  }
  const ok = findings.every(({ level }) => level !== 'error')
  if (!ok) process.exitCode = EXIT.failed
  await report(options, { ok, findings }, () => describe(findings))
}

async function checkConfig(config: WranglerConfig, options: DoctorOptions): Promise<Finding[]> {
  // `main` may be the output of a build that has not run.
  const source = config.main && (await readFile(resolve(dirname(config.path), config.main), 'utf8').catch(() => ''))
  const findings = [...checkWorker(config, await maxAttemptsOf(options), source ?? '')]
  if (!options.consumers && !options.maxAttempts) {
    const message = 'The retry policy was not read, but taken to be the default.'
    findings.push(problem('skipped', 'policy', message, 'If yours differs, add --consumers or --max-attempts.'))
  }
  if (options.env === undefined && config.environments.length > 0) {
    const message = `These environments were not checked: ${config.environments.join(', ')}.`
    findings.push(problem('skipped', 'environments', message, 'Name one with --env.'))
  }
  return findings
}

async function maxAttemptsOf({ consumers: path, maxAttempts }: DoctorOptions): Promise<number> {
  if (!path) return maxAttempts ?? DEFAULT_POLICY.maxAttempts
  const { consumers, options } = await loadConsumerModule(path)
  return Math.max(...consumers.map(({ retry }) => retryPolicy(retry, retryPolicy(options.retry)).maxAttempts))
}

function describe(findings: readonly Finding[]): string {
  const lines = findings.flatMap(({ level, message, fix }) => [
    level.padEnd(9) + oneLine(message),
    ...(fix ? [' '.repeat(9) + oneLine(fix)] : []),
  ])
  const count = (wanted: Finding['level']): string =>
    counted(findings.filter(({ level }) => level === wanted).length, wanted)
  return `${lines.join('\n')}\n\n${count('error')}, ${count('warning')}.`
}
