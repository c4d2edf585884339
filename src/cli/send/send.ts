import { stringify } from 'lossless-json'
import { durationOption, isRecord } from '../../core/options.ts'
import { sendEvents, type Target } from '../../core/producer.ts'
import { invalidFile } from '../../native/resources/files.ts'
import { type NewEvent, SendError, type SendReceipt, SettleqError, type Sink } from '../../ports/index.ts'
import { withOutcome } from '../failure.ts'
import { counted, interruptible, numeral, report, withProgress } from '../terminal.ts'
import { type DestinationOptions, withDestination } from './destination.ts'
import { type Input, openInput } from './input.ts'
import { describeStop } from './outcome.ts'
import { type JsonRecord, readRecords } from './records.ts'

interface SendFileOptions extends DestinationOptions {
  topic?: string
  skip?: number
  dryRun?: boolean
  json?: boolean
}

interface Delivered {
  sent: number
  duplicates: number
}

const BATCH = { count: 1_000, bytes: 1_000_000 }
const EVENT_IN_BATCH = /^The event(?: at index (\d+))? /

export async function send(path: string, options: SendFileOptions): Promise<void> {
  if (options.delay !== undefined) durationOption('--delay', options.delay)
  const input = await openInput(path)
  await withDestination(options, async (target) => {
    const checked = await check(input, target, options)
    const delivered = options.dryRun ? { sent: 0, duplicates: 0 } : await deliver(input, target, checked, options)
    // Any name makes a queue in a database, so the name is the only sign of a send that nobody will consume.
    await report(options, { checked, ...delivered }, ({ sent, duplicates }) => {
      if (options.dryRun) return `Would send ${counted(checked, 'event')} to "${target.name}".`
      const waiting = duplicates > 0 ? `; ${numeral(duplicates)} already waiting` : ''
      return `Sent ${counted(sent, 'event')} to "${target.name}"${waiting}.`
    })
  }).finally(() => input.close())
}

/** A whole send but for its last step, so that a bad line anywhere keeps all of the file out of the queue. */
function check(input: Input, target: Target, options: SendFileOptions): Promise<number> {
  const sink: Sink = {
    send: async (messages) => messages.map(() => ({ ok: true })),
    refusal: target.sink.refusal?.bind(target.sink),
    supports: target.sink.supports,
  }
  return withProgress(async (show) => {
    let count = 0
    for await (const batch of batches(input, options)) {
      if (!options.topic) refuseExport(input, batch)
      await sendBatch({ ...target, sink }, batch, options).catch((error) => {
        throw atItsLine(error, input, batch)
      })
      count += batch.length
      show(`Checked ${counted(count, 'event')}`)
    }
    return count
  }).catch((error) => {
    throw withOutcome(error, 'Nothing was sent.')
  })
}

/** An exported letter has a topic and an event id, so it would pass for an event that has lost its payload. */
function refuseExport(input: Input, batch: readonly JsonRecord[]): void {
  const letter = batch.find(({ value }) => isRecord(value) && 'body_hash' in value && !('payload' in value))
  if (letter) throw invalidFile(input.name, letter.line, 'this is a dead letter. Use `settleq dead replay`.')
}

async function deliver(input: Input, target: Target, total: number, options: SendFileOptions): Promise<Delivered> {
  const done = { sent: 0, duplicates: 0 }
  let current: readonly JsonRecord[] = []
  try {
    await interruptible((signal) =>
      withProgress(async (show) => {
        for await (const batch of batches(input, options)) {
          signal.throwIfAborted()
          current = batch
          for (const { duplicate } of await sendBatch(target, batch, options)) done[duplicate ? 'duplicates' : 'sent']++
          show(`Sent ${numeral(done.sent)} of ${counted(total, 'event')}`)
        }
      }),
    )
    return done
  } catch (error) {
    const failed = error instanceof SendError ? error.failed : []
    const stop = { total, skipped: options.skip ?? 0, before: done.sent + done.duplicates, batch: current, failed }
    throw withOutcome(atItsLine(failed[0]?.error ?? error, input, current), describeStop(stop))
  }
}

async function* batches(input: Input, { skip = 0 }: SendFileOptions): AsyncGenerator<JsonRecord[]> {
  let batch: JsonRecord[] = []
  let bytes = 0
  for await (const records of readRecords(input)) {
    for (const record of records) {
      if (record.number <= skip) continue
      if (batch.length === BATCH.count || (batch.length > 0 && bytes + record.size > BATCH.bytes)) {
        yield batch
        batch = []
        bytes = 0
      }
      batch.push(record)
      bytes += record.size
    }
  }
  if (batch.length > 0) yield batch
}

async function sendBatch(
  target: Target,
  batch: readonly JsonRecord[],
  { topic, delay, unique }: SendFileOptions,
): Promise<SendReceipt[]> {
  const events = batch.map(({ value }) => (topic ? { topic, payload: value } : value) as NewEvent)
  return sendEvents(target, events, {
    delay,
    unique,
    stringify: batch.some(({ lossless }) => lossless) ? stringify : undefined,
  })
}

/** The library names an event by its place in a batch, which means nothing to whoever wrote the file. */
function atItsLine(error: unknown, input: Input, batch: readonly JsonRecord[]): unknown {
  const match = error instanceof SettleqError && EVENT_IN_BATCH.exec(error.message)
  const record = match && batch[Number(match[1] ?? 0)]
  if (!record) return error
  const problem = match.input.slice(match[0].length)
  const hint = problem.includes('topic must be') ? ' For a file of bare payloads, add --topic.' : ''
  return invalidFile(input.name, record.line, `event ${record.number} ${problem}${hint}`)
}
