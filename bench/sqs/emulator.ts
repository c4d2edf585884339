import { startAws } from '../../test/support/aws.ts'

console.log((await startAws()).endpoint)
