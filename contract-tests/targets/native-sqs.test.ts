import { startAws } from '../../test/support/aws.ts'
import { createDatabase } from '../../test/support/database.ts'
import { contract } from '../contract.ts'
import { launchNative } from '../launch-native.ts'

contract('native-sqs', {
  info: { runtime: 'native', queue: 'sqs', store: 'postgres' },
  lacks: {
    binary: 'SQS takes no NUL or binary body',
    emptyBody: 'SQS takes no empty body',
    order: 'a standard SQS queue promises no order',
    unique: 'SQS cannot tell what is waiting',
    transactionalSend: 'SQS cannot join a transaction',
  },
  async launch({ fifo, ...variables }) {
    const aws = await startAws()
    const [queue, DATABASE_URL] = await Promise.all([aws.createQueue(fifo && { FifoQueue: 'true' }), createDatabase()])
    return launchNative({ ...variables, ...aws.env, DATABASE_URL, SQS_QUEUE: queue.url, SQS_WAIT_TIME: '1s' }, aws.stop)
  },
})
