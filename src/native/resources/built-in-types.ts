import { isRecord } from '../../core/options.ts'
import { MemoryQueue } from '../../memory/queue.ts'
import { SettleqError } from '../../ports/index.ts'
import { openDatabase } from '../open-database.ts'
import type { BuildContext, ResourceType } from './resource-type.ts'

// The one import between entry points. It is lazy, so that only a file with an AWS type loads any of it.
// biome-ignore lint/style/noRestrictedImports: users need no extra step for these types
const aws = (): Promise<typeof import('../../aws/connectors.ts')> => import('../../aws/connectors.ts')

type Client = { send(command: never, options: never): unknown }

function connector(
  service: 'sqsClient' | 'snsClient',
): ResourceType<{ region_name?: string; options?: Record<string, unknown> }> {
  return {
    fields: { region_name: { kind: 'string' }, options: { kind: 'mapping' } },
    async build({ region_name, options = {} }, { onClose }): Promise<Client> {
      if (region_name !== undefined && !/^[a-z\d-]+$/.test(region_name)) {
        throw new SettleqError('INVALID_OPTION', 'region_name must be a region such as eu-west-2.')
      }
      // The SDK ignores what it does not know, so boto3's `endpoint_url` would send everything to AWS itself.
      if (Object.keys(options).some((name) => name.includes('_'))) {
        throw new SettleqError('INVALID_OPTION', "options takes the JavaScript SDK's names, such as endpoint.")
      }
      const client = await (await aws())[service]({ region: region_name, ...options })
      onClose(() => client.destroy())
      return client
    },
  }
}

const sqsQueue: ResourceType<{ connector: Client; url: string; wait_time_s?: number; request_timeout_s?: number }> = {
  fields: {
    connector: { kind: 'connector', type: 'sqs', required: true },
    url: { kind: 'string', required: true },
    wait_time_s: { kind: 'number' },
    request_timeout_s: { kind: 'number' },
  },
  build: async ({ connector, url, wait_time_s, request_timeout_s }) =>
    new (await aws()).SqsQueue(url, connector, { waitTime: ms(wait_time_s), requestTimeout: ms(request_timeout_s) }),
}

interface TopicFields {
  connector: Client
  arn: string
  subject?: string
  message_attributes?: Record<string, unknown>
  message_group_id?: string
  retry_delay_s?: number
  request_timeout_s?: number
}

const snsTopic: ResourceType<TopicFields> = {
  fields: {
    connector: { kind: 'connector', type: 'sns', required: true },
    arn: { kind: 'string', required: true },
    subject: { kind: 'string' },
    message_attributes: { kind: 'mapping' },
    message_group_id: { kind: 'string' },
    retry_delay_s: { kind: 'number' },
    request_timeout_s: { kind: 'number' },
  },
  build: async ({ connector, arn, subject, message_attributes = {}, ...rest }) =>
    new (await aws()).SnsTopic(arn, connector, {
      subject,
      messageAttributes: Object.fromEntries(Object.entries(message_attributes).map(withTextValue)),
      messageGroupId: rest.message_group_id,
      retryDelay: ms(rest.retry_delay_s),
      requestTimeout: ms(rest.request_timeout_s),
    }),
}

const postgresQueue: ResourceType<{ url: string; queue?: string }> = {
  fields: { url: { kind: 'string', required: true }, queue: { kind: 'string' } },
  build({ url, queue }, { name, shared, onClose }: BuildContext): unknown {
    if (!/^(?:postgres(?:ql)?:\/\/|embedded:.)/.test(url)) {
      throw new SettleqError('INVALID_OPTION', "url must be 'postgres://…' or 'embedded:<folder>'.")
    }
    const database = shared(`database ${url}`, () => {
      const opened = openDatabase(url)
      onClose(() => opened.close())
      return opened
    })
    return database.queue?.(queue ?? name)
  },
}

const memoryQueue: ResourceType<{ capacity?: number }> = {
  fields: { capacity: { kind: 'number' } },
  build: ({ capacity }, { name }) => new MemoryQueue(name, { capacity }),
}

export const BUILT_IN_TYPES: Readonly<Record<string, ResourceType>> = {
  sqs: connector('sqsClient'),
  sqs_queue: sqsQueue,
  sns: connector('snsClient'),
  sns_topic: snsTopic,
  postgres_queue: postgresQueue,
  memory_queue: memoryQueue,
}

function ms(seconds: number | undefined): number | undefined {
  return seconds === undefined ? undefined : seconds * 1000
}

/** AWS wants even a number as text. The topic checks the rest. */
function withTextValue([name, attribute]: [string, unknown]): [string, never] {
  const isScalar = isRecord(attribute) && ['number', 'boolean'].includes(typeof attribute.StringValue)
  return [name, (isScalar ? { ...attribute, StringValue: String(attribute.StringValue) } : attribute) as never]
}
