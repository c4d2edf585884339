import { Command, Option } from 'commander'
import { hideCredentials } from '../core/redact.ts'
import { addDeadCommands } from './dead/commands.ts'
import {
  examples,
  filledIn,
  wholeNumber,
  withCodec,
  withDatabase,
  withJson,
  withPlace,
  withResources,
} from './options.ts'
import { printable } from './terminal.ts'
import { VERSION } from './version.ts'

const EXIT_CODES = '\nExit codes: 0 done, 1 failed or partly done, 2 wrong usage, 130 interrupted or declined.'

/** Each command is imported only when it runs, so that none waits for another's libraries. */
export function createProgram(): Command {
  const program = new Command('settleq')
    .description('Run queue consumers, send events, and find, understand and replay dead letters.')
    .version(VERSION)
    .exitOverride()
    .configureOutput({ outputError: (text, write) => write(printable(hideCredentials(text))) })
    .showHelpAfterError('Add --help to see what it takes.')
    .addHelpText(
      'after',
      `${examples('init my-app --target node', 'dead groups', 'dead replay --help')}\n${EXIT_CODES}`,
    )
  for (const add of [addInit, addRun, addSend, addStats, addDeadCommands, addMigrate, addDoctor]) add(program)
  return program
}

function addInit(program: Command): void {
  program
    .command('init')
    .description('write a small working project; it overwrites nothing')
    .argument('[folder]', 'where to write it', filledIn, '.')
    .addOption(new Option('--target <target>', 'where it will run').choices(['worker', 'node']).makeOptionMandatory())
    .option('--postgres', "keep a Worker's dead letters in Postgres through Hyperdrive, not in D1")
    .addHelpText('after', examples('init my-app --target node', 'init my-app --target worker --postgres'))
    .action(async (folder, options) => (await import('./init/init.ts')).init(folder, options))
}

function addRun(program: Command): void {
  const command = program
    .command('run')
    .description('run the consumers that a module exports, until SIGTERM or Ctrl-C')
    .argument('<module>', 'a file that exports consumers, and perhaps `deps` and `options`')
    .option('-q, --queue <name>', 'the queue to consume (default: events)', filledIn)
  withCodec(withResources(withDatabase(command), 'in which --queue names one'))
    .option('-c, --concurrency <count>', 'handlers that run at once (default: 16)', wholeNumber(1))
    .option('-p, --port <port>', 'serve /healthz, and the API if ADMIN_ROUTES=on', wholeNumber(0))
    .option('--host <host>', 'the address to serve on (default: 127.0.0.1)', filledIn)
    .addHelpText('after', examples('run consumers.js --port 8787', 'run consumers.js -r aws.yaml -q jobs --codec json'))
    .action(async (module, options) => (await import('./run.ts')).run(module, options))
}

function addSend(program: Command): void {
  const command = program
    .command('send')
    .description('send a file of events, after checking all of them')
    .argument('<file>', 'JSON Lines or a JSON array; - for standard input')
    .option('-q, --queue <name>', "the queue (default: events, or a service's first)", filledIn)
    .option('-t, --topic <topic>', 'take each value as a payload, and give it this topic', filledIn)
    .option('--delay <duration>', 'deliver no sooner than this, such as 5m', filledIn)
    .option('--unique', 'skip an event whose event_id was sent with --unique and is still waiting')
    .option('--skip <count>', 'leave out the first events, to resume a send that stopped', wholeNumber(0))
    .option('--dry-run', 'check the file and send nothing')
  withJson(withPlace(withCodec(withResources(command, 'in which --queue names one'))))
    .addHelpText('after', examples('send events.jsonl', 'send - --topic user.created < users.json'))
    .action(async (file, options) => (await import('./send/send.ts')).send(file, options))
}

function addStats(program: Command): void {
  withJson(withPlace(program.command('stats').description("show each queue's depth and dead letters")))
    .addOption(new Option('-w, --watch', 'print them again every two seconds, until Ctrl-C').conflicts('json'))
    .action(async (options) => (await import('./stats.ts')).stats(options))
}

function addMigrate(program: Command): void {
  withJson(withDatabase(program.command('migrate').description('create or update the schema')))
    .addOption(new Option('--print', 'print the SQL for your own tool, and connect to nothing').conflicts('json'))
    .addHelpText('after', examples('migrate --database postgres://localhost/app', 'migrate --print > settleq.sql'))
    .action(async (options) => (await import('./migrate.ts')).migrate(options))
}

function addDoctor(program: Command): void {
  const command = program
    .command('doctor')
    .description('check a wrangler config, the database and the retry policy against each other')
    .argument('[config]', "a wrangler config, toml or jsonc (default: this folder's)")
    .option('-e, --env <name>', 'a named environment of the config', filledIn)
    .option('--consumers <module>', 'read the retry policy from the consumers that this module exports', filledIn)
    .addOption(
      new Option('--max-attempts <count>', 'or name its largest maxAttempts (default: 4)')
        .argParser(wholeNumber(1))
        .conflicts('consumers'),
    )
  withJson(withPlace(command))
    .addHelpText('after', examples('doctor', 'doctor wrangler.jsonc --env production --consumers src/consumers.ts'))
    .action(async (config, options) => (await import('./doctor/doctor.ts')).doctor(config, options))
}
