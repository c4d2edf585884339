import { type Command, InvalidArgumentError, Option } from 'commander'
import { DEAD_LETTER_REASONS, DEAD_LETTER_STATUSES } from '../ports/dead-letter.ts'

export const CODEC_NAMES = ['envelope', 'json', 'text', 'onestep'] as const

const LOOKS_LIKE_A_FLAG = /^(?:--[a-z-]+|-[a-z])$/

export function wholeNumber(min: number): (text: string) => number {
  return (text) => {
    if (!/^\d{1,15}$/.test(text) || Number(text) < min) {
      throw new InvalidArgumentError(`It must be a whole number from ${min}.`)
    }
    return Number(text)
  }
}

/** An unset shell variable must not widen a filter, fall back to another database, or swallow a `--dry-run`. */
export function filledIn(text: string): string {
  if (text.trim() === '') throw new InvalidArgumentError('It is empty.')
  if (LOOKS_LIKE_A_FLAG.test(text)) throw new InvalidArgumentError('It looks like a flag. Is the value missing?')
  return text
}

/** Only the last would count, so the letters would not be those that the command line names. */
function condition(text: string, earlier: string | undefined): string {
  if (earlier !== undefined) throw new InvalidArgumentError('This filter takes one value. Run the command for each.')
  return filledIn(text)
}

export function withDatabase(command: Command): Command {
  return command.option(
    '-d, --database <url>',
    'postgres://… or embedded:<folder> (default: $DATABASE_URL, else embedded:.settleq)',
    filledIn,
  )
}

/** Where the queue and its dead letters are: behind a URL, or in a database. */
export function withPlace(command: Command): Command {
  const url = new Option('-u, --url <url>', 'a running service or Worker, with its base path (default: $SETTLEQ_URL)')
  command
    .optionsGroup('Where:')
    .addOption(url.argParser(filledIn).conflicts('database'))
    .option('--token <token>', 'its token (default: $ADMIN_TOKEN)', filledIn)
  return withDatabase(command).optionsGroup('Options:')
}

export function withResources(command: Command, purpose: string): Command {
  return command.option('-r, --resources <file>', `a YAML file of resources, ${purpose}`, filledIn)
}

export function withCodec(command: Command): Command {
  const help = 'the form of a body on the queue (default: envelope; an SQS queue needs it named)'
  return command.addOption(new Option('--codec <name>', help).choices(CODEC_NAMES))
}

export function withJson(command: Command): Command {
  return command.option('--json', 'print JSON, for scripts')
}

export function withFilter(command: Command, defaultStatus: string = 'dead'): Command {
  const statuses = [...DEAD_LETTER_STATUSES, 'resolved', 'all']
  return command
    .optionsGroup('Which letters:')
    .option('-g, --group <group>', 'one cause, as `dead groups` names it', condition)
    .option('-q, --queue <name>', 'from this queue', condition)
    .option('-t, --topic <topic>', 'with this topic', condition)
    .addOption(new Option('--reason <reason>', 'with this reason').choices(DEAD_LETTER_REASONS))
    .option('--event-id <id>', 'with this event id', condition)
    .option('-s, --search <text>', 'with this text in the error, topic, event id, key or body', condition)
    .option('--since <time>', 'received since an age (2h) or an ISO 8601 time', condition)
    .option('--until <time>', 'received before an age (30d) or an ISO 8601 time', condition)
    .addOption(new Option('--status <status>', `with this status (default: ${defaultStatus})`).choices(statuses))
    .optionsGroup('Options:')
}

export function examples(...lines: string[]): string {
  return `\nExamples:\n${lines.map((line) => `  settleq ${line}`).join('\n')}`
}
