import { afterAll, beforeAll, expect, test } from 'vitest'
import { startAws } from '../support/aws.ts'
import { createDatabase } from '../support/database.ts'
import { cli, cliJson, folderWith, startCli } from './support.ts'

const FILES = {
  'aws.yaml': `resources:
  aws: { type: sqs, region_name: us-east-1, options: { endpoint: "\${AWS_ENDPOINT_URL}" } }
  jobs: { type: sqs_queue, connector: aws, url: "\${JOBS_URL}" }
  scratch: { type: memory_queue }
`,
  'consumers.mjs': `import { ConsumerError } from 'settleq'
let runs = 0
export const jobs = {
  name: 'jobs',
  topic: '*',
  handle: (_, { message }) => (++runs === 1 ? ConsumerError.permanent('not yet') : console.log('handled', message.body)),
}`,
}

let aws
beforeAll(async () => {
  aws = await startAws()
})
afterAll(() => aws.stop())

async function withSqs() {
  const { url } = await aws.createQueue()
  return { cwd: folderWith(FILES), env: { ...aws.env, JOBS_URL: url } }
}

test('an SQS queue is sent to, consumed and replayed into through its resource', async () => {
  const options = await withSqs()
  options.env.DATABASE_URL = await createDatabase()
  const jobs = ['--resources', 'aws.yaml', '--queue', 'jobs', '--codec', 'json']
  await cli(['send', '-', '--topic', 'job', ...jobs], { ...options, input: '{"id":12345678901234567890}' })
  const run = startCli(['run', 'consumers.mjs', ...jobs], options)
  await run.printed(/dead letter/)

  const replay = ['dead', 'replay', '--all', '--yes']
  expect(await cliJson(replay, options)).toMatchObject({ code: 1, count: 0, refused_count: 1 })
  expect(await cliJson([...replay, '--resources', 'aws.yaml'], options)).toMatchObject({ code: 0, count: 1 })
  expect((await run.printed(/handled (.*)\n/))[1]).toBe('{"id":12345678901234567890}')
  await run.kill()
})

test.for([
  [[], 'aws.yaml has: aws, jobs, scratch'],
  [['--queue', 'jobs'], '--codec'],
  [['--queue', 'scratch'], 'is in memory'],
  [['--queue', 'jobs', '--codec', 'json', '--delay', '1h'], 'line 1: event 1 cannot go to "jobs"'],
])('send %j is refused', async ([flags, message]) => {
  const { code, stderr } = await cli(['send', '-', '-r', 'aws.yaml', ...flags], {
    ...(await withSqs()),
    input: '{"topic":"t"}',
  })
  expect(code).toBeGreaterThan(0)
  expect(stderr).toContain(message)
})
