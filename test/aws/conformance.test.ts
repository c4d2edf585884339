import { SqsQueue } from 'settleq/aws'
import { adapterConformance } from 'settleq/testing'
import { afterAll, describe, test } from 'vitest'
import { startAws } from '../support/aws.ts'

const aws = await startAws()
afterAll(() => aws.stop())

describe.each([
  ['standard', {}],
  ['FIFO', { FifoQueue: 'true' }],
])('a %s SQS queue', (_kind, attributes) => {
  const cases = adapterConformance({
    async create() {
      const { name } = await aws.createQueue(attributes)
      return { adapter: new SqsQueue(name, aws.sqs, { waitTime: '1s' }) }
    },
    skip: { deliversAnyBytesExactly: 'SQS takes no empty body, NUL or binary.' },
  })
  for (const { name, run } of cases) {
    test.concurrent(name, async ({ skip }) => {
      const { skipped } = await run()
      if (skipped) skip(skipped)
    })
  }
})
