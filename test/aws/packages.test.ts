import { mkdtemp, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { spawnNode } from '../support/child.ts'
import { aws } from './support.ts'

const client = (type) => `client: { type: ${type}, options: { endpoint: "${aws.endpoint}" } }`
const QUEUE = `${client('sqs')}, target: { type: sqs_queue, connector: client, url: "${(await aws.createQueue()).url}" }`
const TOPIC = `${client('sns')}, target: { type: sns_topic, connector: client, arn: "${await aws.createTopic()}" }`
const SENT = /^\[\{"ok":true\}\]/

test.each([
  ['a queue needs no SNS package', '@aws-sdk/client-sns', QUEUE, SENT],
  ['a topic needs no SQS package', '@aws-sdk/client-sqs', TOPIC, SENT],
  ['other types need neither', '@aws-sdk/', 'target: { type: memory_queue }', SENT],
  ['one that is missing is named', '@aws-sdk/', QUEUE, /^E0007 .*line 1: .*npm install @aws-sdk\/client-sqs/],
])('%s', async (_name, ABSENT, resources, output) => {
  const folder = await mkdtemp(join(tmpdir(), 'settleq-packages-'))
  onTestFinished(() => rm(folder, { recursive: true }))
  const FILE = join(folder, 'resources.yaml')
  await writeFile(FILE, `resources: { ${resources} }`)
  const child = spawnNode(new URL('fixtures/without-package.ts', import.meta.url), {
    env: { ...aws.env, ABSENT, FILE },
  })
  expect(await child.exited).toEqual({ code: 0, signal: null })
  expect(child.stdout).toMatch(output)
})
