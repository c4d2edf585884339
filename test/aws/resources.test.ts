// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the variables of the file format
import { mkdtemp, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { inspect } from 'node:util'
import { loadResources, registerResourceType } from 'settleq/native'
import { afterAll, describe, expect, onTestFinished, test } from 'vitest'
import { createDatabase } from '../support/database.ts'
import { aws, newQueue, take } from './support.ts'

const folder = await mkdtemp(join(tmpdir(), 'settleq-resources-'))
afterAll(() => rm(folder, { recursive: true }))

const SECRET = 'hunter2secret'
const closed = []
registerResourceType('echo', {
  fields: {
    text: { kind: 'string' },
    count: { kind: 'number' },
    flag: { kind: 'boolean' },
    items: { kind: 'list' },
    more: { kind: 'mapping' },
    via: { kind: 'connector', type: 'echo' },
  },
  build(fields, { name, onClose }) {
    if (name === 'broken') throw new Error(`cannot log in with ${fields.text}`)
    onClose(() => closed.push(name))
    return fields
  },
})

async function load(source, env = {}) {
  const file = join(folder, 'resources.yaml')
  await writeFile(file, source)
  const resources = await loadResources(file, { env: { SECRET, ...env } })
  onTestFinished(() => resources.close())
  return resources
}

test('the AWS types build a queue and a topic that work', async () => {
  const target = await newQueue()
  const arn = await aws.createTopic()
  await aws.subscribe(arn, target, { FilterPolicy: '{"version":[2]}' })
  const resources = await load(
    `x-client: &client
  region_name: \${AWS_REGION}
  options: { endpoint: "\${AWS_ENDPOINT_URL}", credentials: { accessKeyId: local, secretAccessKey: local } }
resources:
  jobs: { type: sqs_queue, connector: aws, url: "\${JOBS_URL}", wait_time_s: 1 }
  aws: { type: sqs, <<: *client }
  fanout: { type: sns, <<: *client }
  notify:
    type: sns_topic
    connector: fanout
    arn: \${TOPIC_ARN}
    subject: done
    retry_delay_s: 0.5
    message_attributes: { version: { DataType: Number, StringValue: 2 } }`,
    { ...aws.env, JOBS_URL: target.url, TOPIC_ARN: arn },
  )
  expect(resources.names).toEqual(['jobs', 'aws', 'fanout', 'notify'])
  expect(await resources.sink('notify').send([{ body: 'a' }])).toEqual([{ ok: true }])
  expect(await take(resources.queue('jobs'), 1)).toMatchObject([
    { body: 'a', attributes: { version: { StringValue: '2' } } },
  ])
  expect(() => resources.queue('notify')).toThrow(/sns_topic, which cannot be consumed/)
  expect(() => resources.sink('aws')).toThrow(/sqs, which cannot be sent to/)
  expect(() => resources.sink('nope')).toThrow(/no resource "nope". It has: jobs, aws/)
})

test('Postgres queues with one URL share a database, and a memory queue has its capacity', async () => {
  const resources = await load(
    `resources:
  first: { type: postgres_queue, url: "\${URL}" }
  second: { type: postgres_queue, url: "\${URL}", queue: events }
  local: { type: memory_queue, capacity: 1 }`,
    { URL: await createDatabase() },
  )
  expect(resources.names.map((name) => resources.queue(name).name)).toEqual(['first', 'events', 'local'])
  expect(resources.queue('first').database).toBe(resources.queue('second').database)
  await resources.sink('second').send([{ body: 'a' }])
  expect(await resources.queue('second').depth()).toMatchObject({ ready: 1 })
  expect(await resources.sink('local').send([{ body: 'a' }, { body: 'b' }])).toMatchObject([
    { ok: true },
    { ok: false },
  ])
})

test('values keep what was written, and a variable is only ever text', async () => {
  const resources = await load(
    `resources:
  it:
    type: echo
    text: 007
    count: \${COUNT}
    flag: \${FLAG:-false}
    items: [1.10, 3, true, "\${ODD}", "$\${KEPT}", pa$$word]
    more: { left_out: "\${UNSET:-}" }`,
    { COUNT: '5', ODD: 'a: [b\n${SECRET} $&' },
  )
  const items = ['1.10', 3, true, 'a: [b\n${SECRET} $&', '${KEPT}', 'pa$$word']
  expect(resources.get('it')).toStrictEqual({ text: '007', count: 5, flag: false, items, more: {} })
})

describe('a file as people save it', () => {
  const clean =
    'resources:\n  café:\n    type: echo\n    text: déjà vu\n    more:\n      note: |\n        a\n        b\n'

  test.each([
    ['clean', clean],
    ['with CRLF', clean.replaceAll('\n', '\r\n')],
    ['with CR', clean.replaceAll('\n', '\r')],
    ['with a BOM', `\uFEFF${clean}`],
    ['with blank lines and comments', `\n\n# notes\n---\n${clean.replace('echo\n', 'echo  \n \n')}\n\n`],
  ])('%s', async (_name, source) => {
    expect((await load(source)).get('café')).toEqual({ text: 'déjà vu', more: { note: 'a\nb\n' } })
  })

  test.each([
    ['Latin-1', Buffer.from(clean, 'latin1')],
    ['UTF-16', Buffer.from(`\uFEFF${clean}`, 'utf16le')],
    ['UTF-16 with no BOM', Buffer.from('resources: {}', 'utf16le')],
  ])('in %s is refused', (_name, bytes) => expect(load(bytes)).rejects.toThrow(/Save the file as UTF-8/))
})

const anchors = Array.from({ length: 9 }, (_, n) => `x-${n + 1}: &a${n + 1} [${Array(9).fill(`*a${n}`)}]`).join('\n')
const sns = 'resources:\n  c: { type: sns }\n  t:\n    type: sns_topic\n    connector: c\n'

test.each([
  ['', 1, /expected "resources:"/],
  ['resources: {}\ntasks: []', 2, /"tasks" is not a section/],
  ['resources:\n  a:\n    type: kafka', 3, /"kafka" is not a type.*sqs, sqs_queue/],
  ['resources:\n  a:\n    type: ${SECRET}', 3, /is not a type/],
  ['resources:\n  a: memory_queue', 2, /"a" needs a type/],
  ['resources:\n  a:\n    type: sqs\n    region: x', 4, /"region" is not a field of sqs.*region_name/],
  ['resources:\n  a:\n    type: sqs\n    constructor: x', 4, /not a field/],
  ['resources:\n  a: { type: sqs_queue, url: x }', 2, /"a" needs the field connector/],
  ['resources:\n  a:\n    type: sqs_queue\n    url: x\n    connector: aws', 5, /"aws" is not in the file/],
  [
    'resources:\n  c: { type: sns }\n  a: { type: sqs_queue, url: x, connector: c }',
    3,
    /type sqs, but "c" is of type sns/,
  ],
  ['resources:\n  a: { type: echo, via: b }\n  b: { type: echo, via: a }', 2, /its own connector/],
  ['resources:\n  a: { type: echo }\n  a: { type: echo }', 3, /already given on line 2/],
  ['resources:\n  a:\n    type: echo\n    text: ${UNSET}', 4, /UNSET is empty or not set/],
  ['resources:\n  a:\n    type: echo\n    text: ${SECRET', 4, /a variable is/],
  ['resources:\n  a:\n    type: echo\n    count: ${SECRET}', 4, /count must be a number/],
  ['resources:\n  a:\n    type: echo\n    count: 1,5', 4, /count must be a number/],
  ['resources:\n  a: { type: echo, text: ${SECRET} }', 2, /quotes/],
  ['resources:\n  a:\n    type:\u00a0echo', 3, /no-break space/],
  ['resources:\n  a:\n    type: sqs\n    region_name: EU West', 4, /region_name must be a region/],
  ['resources:\n\ta: { type: echo }', 2, /tab/],
  [`resources:\n  a:\n    type: echo\n    text: *${SECRET}`, 4, /needs quotes/],
  [`resources:\n  a:\n    type: echo\n    text: !${SECRET}`, 4, /need quotes/],
  [`resources:\n  a: { type: postgres_queue, url: postgres://u:a,${SECRET}@h/d }`, 2, /is not a field/],
  [`resources:\n  a:\n    type: postgres_queue\n    url: mysql://u:${SECRET}@h`, 4, /url must be 'postgres/],
  ['resources:\n  broken: { type: echo, text: "${SECRET}" }', 2, /cannot log in with \$\{SECRET\}/],
  ['resources:\n  a:\n    type: sqs\n    options: { endpoint_url: x }', 4, /JavaScript SDK's names/],
  [`${sns}    arn: ${SECRET}`, 6, /arn must be the ARN/],
  [`${sns}    arn: arn:aws:sns:r:1:t.fifo`, 3, /message_group_id must be/],
  [`${sns}    arn: arn:aws:sns:r:1:t\n    retry_delay_s: -1`, 7, /retry_delay_s must be a number/],
  [`x-0: &a0 a\n${anchors}`, 7, /unfolds into more than/],
  [`resources: ${'['.repeat(50_000)}${']'.repeat(50_000)}`, 1, /nested/],
])('a mistake is named with its file and line, and no secret (%#)', async (source, line, problem) => {
  const error = await load(source).catch((thrown) => thrown)
  expect(error).toMatchObject({ code: 'E0006', message: expect.stringMatching(problem) })
  expect(error.message).toContain(`resources.yaml, line ${line}: `)
  expect(inspect(error)).not.toContain(SECRET)
})

test('a file that is missing or too long is refused', async () => {
  await expect(loadResources(join(folder, 'absent.yaml'))).rejects.toThrow(/absent.yaml: no such file/)
  await expect(load('#'.repeat(1_000_001))).rejects.toThrow(/longer than/)
})

test('when one resource fails, those already built are closed, the last first', async () => {
  closed.length = 0
  const source = 'resources:\n  b: { type: echo, via: a }\n  a: { type: echo }\n  broken: { type: echo }'
  await expect(load(source)).rejects.toThrow(/"broken" cannot be built/)
  expect(closed).toEqual(['b', 'a'])
})

test('a type cannot replace another', () => {
  expect(() => registerResourceType('sqs', { fields: {}, build() {} })).toThrow(/already a resource type "sqs"/)
})

test('a resource that fails to close leaves no other open, and hides no mistake in the file', async () => {
  registerResourceType('stuck', {
    fields: {},
    build: (_fields, { onClose }) => onClose(() => Promise.reject(new Error('stuck'))),
  })
  const source = 'resources:\n  early: { type: echo }\n  late: { type: stuck }\n'
  closed.length = 0
  await expect((await load(source)).close()).rejects.toThrow('stuck')
  await expect(load(`${source}  broken: { type: echo }`)).rejects.toThrow('line 4')
  expect(closed).toEqual(['early', 'early'])
})
