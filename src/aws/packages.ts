import { SettleqError } from '../ports/index.ts'

// Each package is loaded on first use, so that neither is needed for the other. A `catch` right on the import is also
// what lets a bundler leave out one that is not installed.
let sqs: Promise<typeof import('@aws-sdk/client-sqs')> | undefined
let sns: Promise<typeof import('@aws-sdk/client-sns')> | undefined

export function sqsPackage(): NonNullable<typeof sqs> {
  sqs ??= import('@aws-sdk/client-sqs').catch(missing('@aws-sdk/client-sqs'))
  return sqs
}

export function snsPackage(): NonNullable<typeof sns> {
  sns ??= import('@aws-sdk/client-sns').catch(missing('@aws-sdk/client-sns'))
  return sns
}

function missing(name: string): (cause: unknown) => never {
  return (cause) => {
    throw new SettleqError('MISSING_PACKAGE', `${name} cannot be loaded. Run: npm install ${name}`, { cause })
  }
}
