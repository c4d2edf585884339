import { SettleqError } from '../ports/errors.ts'

// Control characters but tab and line feed, and the marks that reorder text or break its line.
const UNSAFE = /[^\P{Cc}\t\n]|[\p{Bidi_Control}\u2028\u2029]/gu
const ECHO_MS = 1_000
const PROGRESS_EVERY_MS = { terminal: 100, log: 2_000 }

/** The escapes are JSON's, so JSON text keeps its meaning. */
export function printable(text: string): string {
  return text.replace(UNSAFE, (raw) => `\\u${raw.charCodeAt(0).toString(16).padStart(4, '0')}`)
}

/** For text that must not pass for another row or field. */
export function oneLine(text: string): string {
  return printable(text.replaceAll('\n', '\\n').replaceAll('\t', '\\t'))
}

/** Standard output was a pipe, and its reader has had enough, as `head` does. That is no failure. */
export class ReaderGone extends Error {}

/** A result, on standard output. It resolves once written, so a slow reader slows the command. */
export function print(text: string, ending: string = '\n'): Promise<void> {
  return new Promise((resolve, reject) => {
    process.stdout.write(printable(text) + ending, (error?: NodeJS.ErrnoException | null) => {
      if (error) reject(error.code === 'EPIPE' ? new ReaderGone() : error)
      else resolve()
    })
  })
}

/** Anything that is not the result, on standard error. That nobody reads it is no reason to stop. */
export function say(text: string): Promise<void> {
  return new Promise((resolve) => process.stderr.write(`${printable(text)}\n`, () => resolve()))
}

/** The value for scripts, or its description for people. */
export function report<Value>(
  options: { json?: boolean },
  value: Value,
  describe: (v: Value) => string,
): Promise<void> {
  return print(options.json ? JSON.stringify(value, null, 2) : describe(value))
}

export function numeral(count: number): string {
  // toLocaleString would load ICU's number data, which takes longer than most commands.
  return String(count).replace(/\B(?=(\d{3})+$)/g, ',')
}

export function counted(count: number, noun: string): string {
  return `${numeral(count)} ${noun}${count === 1 ? '' : 's'}`
}

/** Runs long work with a line of progress, rewritten in place on a terminal. Short work shows none. */
export async function withProgress<Result>(work: (show: (text: string) => void) => Promise<Result>): Promise<Result> {
  const { stderr } = process
  const interval = PROGRESS_EVERY_MS[stderr.isTTY ? 'terminal' : 'log']
  let shownAt = performance.now()
  const clear = stderr.isTTY ? '\r\x1b[K' : ''
  try {
    return await work((text) => {
      if (performance.now() - shownAt < interval) return
      shownAt = performance.now()
      stderr.write(`${clear}${oneLine(text)}${stderr.isTTY ? '' : '\n'}`)
    })
  } finally {
    stderr.write(clear)
  }
}

/** Throws unless a person answers yes. */
export async function confirm(question: string): Promise<void> {
  if (!process.stdin.isTTY) {
    throw new SettleqError('INVALID_OPTION', `${question} There is no terminal to ask on: add --yes to go ahead.`)
  }
  const { createInterface } = await import('node:readline/promises')
  const prompt = createInterface({ input: process.stdin, output: process.stderr })
  // Ctrl-C and Ctrl-D close the prompt, and on Node 20 leave its question unsettled.
  const closed = new Promise<string>((resolve) => prompt.once('close', () => resolve('')))
  const answer = await Promise.race([prompt.question(`${oneLine(question)} [y/N] `).catch(() => ''), closed])
  prompt.close()
  if (!/^y(es)?$/i.test(answer.trim())) throw new SettleqError('PIPELINE_STOPPED', 'Nothing was changed.')
}

/** Lets the work finish its step and say how far it got. A later signal ends the process. */
export async function interruptible<Result>(work: (signal: AbortSignal) => Promise<Result>): Promise<Result> {
  const stop = new AbortController()
  const restore = (): void => void process.off('SIGINT', abort).off('SIGTERM', abort)
  const abort = (): void => {
    stop.abort(new SettleqError('PIPELINE_STOPPED', 'Interrupted.'))
    // npx passes a Ctrl-C on as well, so one press arrives twice.
    setTimeout(restore, ECHO_MS).unref()
  }
  process.on('SIGINT', abort).on('SIGTERM', abort)
  try {
    return await work(stop.signal)
  } finally {
    if (!stop.signal.aborted) restore()
  }
}
