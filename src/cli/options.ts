import { type Command, InvalidArgumentError, Option } from 'commander'
import { DEAD_LETTER_REASONS, DEAD_LETTER_STATUSES } from '../ports/dead-letter.ts'

export const CODEC_NAMES = ['envelope', 'json', 'text', 'onestep'] as const

export function wholeNumber(min: number): (text: string) => number {
  return (text) => {
    if (!/^\d{1,15}$/.test(text) || Number(text) < min) {
      throw new InvalidArgumentError(`It must be a whole number from ${min}.`)
    }
    return Number(text)
  }
}

/** An unset shell variable must not quietly widen a filter, or fall back to another database. */
export function nonEmpty(text: string): string {
  if (text.trim() === '') throw new InvalidArgumentError('It is empty.')
  return text
}

export function withDatabase(command: Command): Command {
  return command.option(
    '-d, --database <url>',
    'postgres://… or embedded:<folder> (default: $DATABASE_URL, else embedded:.settleq)',
    nonEmpty,
  )
}

/** Where the queue and its dead letters are: behind a URL, or in a database. */
export function withPlace(command: Command): Command {
  const url = new Option('-u, --url <url>', 'a running service or Worker, with its base path (default: $SETTLEQ_URL)')
  command
    .optionsGroup('Where:')
    .addOption(url.argParser(nonEmpty).conflicts('database'))
    .option('--token <token>', 'its token (default: $ADMIN_TOKEN)')
  return withDatabase(command).optionsGroup('Options:')
}

export function withResources(command: Command, purpose: string): Command {
  return command.option('-r, --resources <file>', `a YAML file of resources, ${purpose}`, nonEmpty)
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
    .option('-g, --group <group>', 'one cause, as `dead groups` names it', nonEmpty)
    .option('-q, --queue <name>', 'from this queue', nonEmpty)
    .option('-t, --topic <topic>', 'with this topic', nonEmpty)
    .addOption(new Option('--reason <reason>', 'with this reason').choices(DEAD_LETTER_REASONS))
    .option('--event-id <id>', 'with this event id', nonEmpty)
    .option('-s, --search <text>', 'with this text in the error, topic, event id, key or body', nonEmpty)
    .option('--since <time>', 'received since an age (2h) or an ISO 8601 time', nonEmpty)
    .option('--until <time>', 'received before an age (30d) or an ISO 8601 time', nonEmpty)
    .addOption(new Option('--status <status>', `with this status (default: ${defaultStatus})`).choices(statuses))
    .optionsGroup('Options:')
}

export function examples(...lines: string[]): string {
  return `\nExamples:\n${lines.map((line) => `  settleq ${line}`).join('\n')}`
}
