import { type Finding, passed, problem } from './finding.ts'
import type { WranglerConfig } from './wrangler-config.ts'

type QueueConsumer = WranglerConfig['queues']['consumers'][number]

const DEFAULT_MAX_RETRIES = 3
const MOST_RETRIES = 100
const SPARE_RETRIES = 3
// How a Worker's entry hands a binding to settleq.
const BINDING_IN_USE = /(?<=\b(?:producer: ?|(?:postgres|d1)Database\()env\.)\w+/g
const DECLARED_RETRIES = /(?<=\bmaxRetries: ?)\d+/g
const TEST_ROUTES_IN_CODE = /\broutes: ?['"]test['"]/

export function* checkWorker(config: WranglerConfig, maxAttempts: number, source: string): Generator<Finding> {
  const { consumers } = config.queues
  const isDlq = ({ queue }: QueueConsumer): boolean =>
    consumers.some((other) => other.queue !== queue && other.dead_letter_queue === queue)
  const sources = consumers.filter((consumer) => !isDlq(consumer))
  if (sources.length === 0) {
    const fix = config.environments.length > 0 ? `, or pick an environment with --env` : ''
    yield problem('error', 'consumer', 'The Worker consumes no queue.', `Add a [[queues.consumers]] entry${fix}.`)
  }
  for (const consumer of sources) {
    // The DLQ of a queue that forgot to name it is no second fault.
    if (sources.some((other) => !other.dead_letter_queue && consumer.queue === `${other.queue}-dlq`)) continue
    yield checkRetries(consumer, maxAttempts)
    yield checkProducer(config, consumer.queue, 'warning', 'its dead letters cannot be replayed')
    yield* checkDlq(config, consumer)
  }
  yield* checkDeclaredRetries(config, maxAttempts, source)
  yield* checkBindings(config, source)
  yield* checkVariables(config, source)
}

function checkRetries({ queue, max_retries = DEFAULT_MAX_RETRIES }: QueueConsumer, maxAttempts: number): Finding {
  const facts = `Queue "${queue}" has max_retries = ${max_retries}, and the policy makes ${maxAttempts} attempts`
  const spare = max_retries + 1 - maxAttempts
  if (spare > 0) return passed('max-retries', `${facts}.`)
  const wanted = Math.min(MOST_RETRIES, maxAttempts - 1 + SPARE_RETRIES)
  const fix = `Set max_retries = ${wanted}${wanted < maxAttempts ? `, and maxAttempts to at most ${wanted}` : ''}.`
  return spare < 0
    ? problem('error', 'max-retries', `${facts}, so Cloudflare gives up first and the error is lost.`, fix)
    : problem('warning', 'max-retries', `${facts}, so none is spare for a dead letter that cannot be stored.`, fix)
}

/** A Worker cannot read its own `max_retries`, so it takes the code's word for it. */
function* checkDeclaredRetries(
  { main, queues }: WranglerConfig,
  maxAttempts: number,
  source: string,
): Generator<Finding> {
  if (maxAttempts > DEFAULT_MAX_RETRIES + 1 && /\bdlq:/.test(source) && !source.includes('maxRetries')) {
    const message = `${main} declares no maxRetries, so the Worker will refuse a policy of ${maxAttempts} attempts.`
    yield problem('error', 'max-retries', message, 'Give each of its queues maxRetries, the same as max_retries.')
  }
  for (const declared of new Set(source.match(DECLARED_RETRIES))) {
    if (queues.consumers.some(({ max_retries = DEFAULT_MAX_RETRIES }) => max_retries === Number(declared))) continue
    const message = `${main} declares maxRetries: ${declared}, but no consumer has that max_retries.`
    yield problem('warning', 'max-retries', message, 'Make the two the same.')
  }
}

function* checkDlq(config: WranglerConfig, { queue, dead_letter_queue: dlq }: QueueConsumer): Generator<Finding> {
  if (!dlq || dlq === queue) {
    const message = `Queue "${queue}" has no DLQ of its own, so Cloudflare deletes a message whose retries run out.`
    return yield problem('error', 'dlq', message, `Set dead_letter_queue = "${queue}-dlq" in its consumer.`)
  }
  yield checkProducer(config, dlq, 'error', 'failures cannot be sent to it with their reason')
  const drain = config.queues.consumers.find((consumer) => consumer.queue === dlq)
  if (!drain) {
    const message = `This Worker does not consume the DLQ "${dlq}", so its messages expire unseen.`
    const fix = `Add a [[queues.consumers]] entry with queue = "${dlq}" and max_retries = ${MOST_RETRIES}.`
    return yield problem('error', 'dlq-consumer', message, fix)
  }
  const { max_retries = DEFAULT_MAX_RETRIES } = drain
  if (max_retries >= MOST_RETRIES)
    return yield passed('dlq', `Queue "${queue}" has the DLQ "${dlq}", which is drained.`)
  const message = `The DLQ "${dlq}" has max_retries = ${max_retries}, so dead letters may not outlast a database outage.`
  yield problem(
    drain.dead_letter_queue ? 'warning' : 'error',
    'dlq-retries',
    message,
    `Set max_retries = ${MOST_RETRIES}.`,
  )
}

function checkProducer(config: WranglerConfig, queue: string, level: 'warning' | 'error', effect: string): Finding {
  const producer = config.queues.producers.find((entry) => entry.queue === queue)
  if (producer) return passed('binding', `Queue "${queue}" is bound as ${producer.binding}.`)
  const fix = `Add a [[queues.producers]] entry with queue = "${queue}", and pass its binding as producer.`
  return problem(level, 'binding', `Queue "${queue}" has no producer binding, so ${effect}.`, fix)
}

function* checkBindings(config: WranglerConfig, source: string): Generator<Finding> {
  const databases = [...config.hyperdrive, ...config.d1_databases].map(({ binding }) => binding)
  if (databases.length === 0) {
    const fix = 'Add a [[d1_databases]] or [[hyperdrive]] entry.'
    return yield problem('error', 'binding', 'There is no database binding to keep dead letters in.', fix)
  }
  yield passed('binding', `A database is bound as ${databases.join(', ')}.`)
  const bound = [...databases, ...config.queues.producers.map(({ binding }) => binding)]
  for (const name of new Set(source.match(BINDING_IN_USE))) {
    if (bound.includes(name)) continue
    // Only a warning, because the code may choose between bindings.
    const message = `${config.main} uses env.${name}, which is not a queue or database binding.`
    yield problem('warning', 'binding', message, `Add it, or use one of ${bound.join(', ')}.`)
  }
}

function* checkVariables({ main, vars }: WranglerConfig, source: string): Generator<Finding> {
  if (vars.TEST_ROUTES === 'on') {
    const fix = 'Remove TEST_ROUTES from [vars]. ADMIN_ROUTES = "on" opens the dashboard and the API alone.'
    yield problem('error', 'test-routes', 'Test routes are on, so the token can put anything on the queue.', fix)
  } else if (TEST_ROUTES_IN_CODE.test(source)) {
    yield problem('error', 'test-routes', `${main} turns test routes on.`, "Set http.routes to 'admin'.")
  } else yield passed('test-routes', 'TEST_ROUTES is not on in [vars].')
  if (vars.ADMIN_TOKEN !== undefined) {
    const fix = 'Remove it from [vars], and run: npx wrangler secret put ADMIN_TOKEN'
    yield problem('error', 'token', 'ADMIN_TOKEN is in the config, where anyone with the file can read it.', fix)
  }
}
