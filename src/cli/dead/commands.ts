import { type Command, Option } from 'commander'
import type { ActionName } from '../../http/api.ts'
import { examples, filledIn, wholeNumber, withFilter, withJson, withPlace, withResources } from '../options.ts'

export function addDeadCommands(program: Command): void {
  const dead = program
    .command('dead')
    .description('find, understand and replay dead letters')
    .addHelpText('after', examples('dead groups', 'dead show 42', 'dead replay --group <group>'))

  withJson(withPlace(withFilter(dead.command('list').description('list dead letters, newest first'))))
    .option('-n, --limit <count>', 'the most to list', wholeNumber(1), 50)
    .option('--cursor <cursor>', 'go on where an earlier list ended', filledIn)
    .addHelpText('after', examples('dead list --since 2h --search timeout', 'dead list --status all --json'))
    .action(async (options) => (await import('./list.ts')).list(options))

  withJson(withPlace(withFilter(dead.command('groups').description('count dead letters by cause, largest first'))))
    .option('-n, --limit <count>', 'the most groups to list', wholeNumber(1), 100)
    .action(async (options) => (await import('./list.ts')).groups(options))

  withJson(withPlace(dead.command('show').description('show one letter: error, stack, body and earlier failures')))
    .argument('<id>', 'as `dead list` gives it', filledIn)
    .action(async (id, options) => (await import('./show.ts')).show(id, options))

  const replay = addAction(dead, 'replay', 'send letters back to the queue that they came from')
  withResources(replay, 'for letters from the queues that it names')
    .option('--body <file>', "for one id: send this file's text in place of the body", filledIn)
    .addHelpText('after', examples('dead replay --group <group> --dry-run', 'dead replay 42 --body fixed.json'))

  addAction(dead, 'discard', 'mark letters as dealt with; they stay until purged')
  addAction(dead, 'purge', 'delete letters for good; by default only replayed and discarded ones')
    .addOption(new Option('--older-than <age>', 'received longer ago than this').argParser(filledIn).conflicts('until'))
    .addHelpText('after', examples('dead purge --older-than 30d'))

  withPlace(withFilter(dead.command('export').description('print every matching letter, newest first')))
    .addOption(new Option('--format <format>', 'csv is for spreadsheets').choices(['jsonl', 'csv']).default('jsonl'))
    .addHelpText('after', examples('dead export > letters.jsonl', 'dead export --format csv > letters.csv'))
    .action(async (options) => (await import('./export.ts')).exportLetters(options))
}

function addAction(dead: Command, name: ActionName, description: string): Command {
  const command = dead
    .command(name)
    .description(description)
    .argument('[ids...]', 'these letters, in place of a filter')
  return withJson(withPlace(withFilter(command, name === 'purge' ? 'resolved' : 'dead')))
    .option('--all', 'every letter of the status, with no ids and no other filter')
    .option('--dry-run', 'count, and change nothing')
    .option('-y, --yes', 'do not ask first')
    .action(async (ids, options) => (await import('./act.ts')).act(name, ids, options))
}
