import { SqsQueue } from 'settleq/aws'
import { describeConformance } from '../support/conformance.ts'
import { aws, FIFO } from './support.ts'

for (const [title, attributes] of Object.entries({ 'a standard SQS queue': {}, 'a FIFO SQS queue': FIFO })) {
  describeConformance(title, {
    async create() {
      const { name } = await aws.createQueue(attributes)
      return { adapter: new SqsQueue(name, aws.sqs, { waitTime: '1s' }) }
    },
    skip: { deliversAnyBytesExactly: 'SQS takes no empty body, NUL or binary.' },
  })
}
