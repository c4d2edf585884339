import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { createServer } from 'node:http'
import { findPackageJSON } from 'node:module'
import { text } from 'node:stream/consumers'
import { pathToFileURL } from 'node:url'
import { CreateTopicCommand, SNSClient, SubscribeCommand } from '@aws-sdk/client-sns'
import { CreateQueueCommand, GetQueueAttributesCommand, SQSClient } from '@aws-sdk/client-sqs'
import { buildApp } from 'fauxqs'

// SQS takes characters beyond U+FFFF, such as emoji, and the emulator does not. This gives it the rule of SQS.
const emulator = pathToFileURL(findPackageJSON('fauxqs', import.meta.url))
const { INVALID_MESSAGE_BODY_CHAR } = await import(new URL('dist/sqs/sqsTypes.js', emulator).href)
INVALID_MESSAGE_BODY_CHAR.compile('[^\\t\\n\\r\\x20-\\uD7FF\\uE000-\\uFFFD\\u{10000}-\\u{10FFFF}]', 'u')

const REGION = 'us-east-1'
const credentials = { accessKeyId: 'local', secretAccessKey: 'local' }

/** SDK clients, and the variables for a child process, that reach this endpoint and nothing else. */
export function clientsFor(endpoint, config = {}) {
  const options = { endpoint, region: REGION, credentials, ...config }
  return {
    endpoint,
    sqs: new SQSClient(options),
    sns: new SNSClient(options),
    env: {
      AWS_ENDPOINT_URL: endpoint,
      AWS_REGION: REGION,
      AWS_ACCESS_KEY_ID: credentials.accessKeyId,
      AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
      AWS_EC2_METADATA_DISABLED: 'true',
    },
  }
}

/** The fauxqs emulator of SQS and SNS, on loopback. */
export async function startAws() {
  const app = buildApp({ logger: false })
  const clients = clientsFor(await app.listen({ host: '127.0.0.1', port: 0 }))
  const { sqs, sns } = clients
  const nameFor = (fifo) => `test-${randomUUID()}${fifo ? '.fifo' : ''}`
  return {
    ...clients,
    async createQueue(attributes = {}, name = nameFor(attributes.FifoQueue)) {
      const { QueueUrl } = await sqs.send(new CreateQueueCommand({ QueueName: name, Attributes: attributes }))
      const { Attributes } = await sqs.send(new GetQueueAttributesCommand({ QueueUrl, AttributeNames: ['QueueArn'] }))
      return { name, url: QueueUrl, arn: Attributes.QueueArn }
    },
    async createTopic(attributes = {}, name = nameFor(attributes.FifoTopic)) {
      return (await sns.send(new CreateTopicCommand({ Name: name, Attributes: attributes }))).TopicArn
    },
    async subscribe(topicArn, queue, attributes = {}) {
      const subscription = { TopicArn: topicArn, Protocol: 'sqs', Endpoint: queue.arn, Attributes: attributes }
      await sns.send(new SubscribeCommand(subscription))
    },
    async stop() {
      sqs.destroy()
      sns.destroy()
      await app.close()
    },
  }
}

/**
 * A loopback proxy in front of the emulator. It lists every call, and `on(action, fault)` hands the calls of one action
 * to `fault(input, forward)`, which resolves with the answer: JSON for SQS, XML for SNS, or a `Response`.
 */
export async function startProxy(aws, config = {}) {
  const calls = []
  const faults = new Map()

  async function answer(request) {
    const source = await text(request)
    const target = request.headers['x-amz-target']
    const input = target ? JSON.parse(source) : Object.fromEntries(new URLSearchParams(source))
    const action = target?.split('.')[1] ?? input.Action
    const headers = { 'content-type': request.headers['content-type'], ...(target && { 'x-amz-target': target }) }
    const forward = async (changed = input) => {
      const body = target ? JSON.stringify(changed) : new URLSearchParams(changed).toString()
      const response = await fetch(aws.endpoint, { method: 'POST', headers, body })
      if (!response.ok) return response
      return target ? response.json() : response.text()
    }
    calls.push({ action, input, at: performance.now() })
    const result = await (faults.get(action)?.(input, forward) ?? forward())
    if (result instanceof Response) return result
    return typeof result === 'string' ? new Response(result) : Response.json(result)
  }

  const server = createServer(async (request, response) => {
    try {
      const result = await answer(request)
      const queryError = result.headers.get('x-amzn-query-error')
      response.writeHead(result.status, queryError ? { 'x-amzn-query-error': queryError } : {}).end(await result.text())
    } catch {
      response.destroy()
    }
  }).listen(0, '127.0.0.1')
  await once(server, 'listening')
  // One attempt, so that each fault reaches the code under test.
  const clients = clientsFor(`http://127.0.0.1:${server.address().port}`, { maxAttempts: 1, ...config })
  return {
    ...clients,
    calls: (action) => calls.filter((call) => action === undefined || call.action === action),
    on: (action, fault) => faults.set(action, fault),
    off: (action) => faults.delete(action),
    async stop() {
      clients.sqs.destroy()
      clients.sns.destroy()
      server.closeAllConnections()
      await new Promise((resolve) => server.close(resolve))
    },
  }
}

export function sqsError(code, message, status = 400) {
  return Response.json({ __type: `com.amazonaws.sqs#${code}`, message }, { status })
}

export function snsError(code, message, status = 400) {
  const type = status < 500 ? 'Sender' : 'Receiver'
  const error = `<Error><Type>${type}</Type><Code>${code}</Code><Message>${message}</Message></Error>`
  return new Response(`<ErrorResponse>${error}</ErrorResponse>`, { status })
}
