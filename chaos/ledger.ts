import { appendFileSync, closeSync, fstatSync, openSync, readFileSync } from 'node:fs'

export interface Entry {
  /** A handler began or succeeded, or the run woke a process that it had frozen. */
  readonly step: 'start' | 'done' | 'thaw'
  readonly pid: number
  readonly id: string
}

/** One file that every process appends to: a record in true order that owes nothing to settleq or Postgres. */
export class Ledger {
  readonly path: string
  readonly #file: number

  constructor(path: string) {
    this.path = path
    this.#file = openSync(path, 'a')
  }

  get bytes(): number {
    return fstatSync(this.#file).size
  }

  write(step: Entry['step'], id: string, pid: number = process.pid): void {
    appendFileSync(this.#file, `\n${step} ${pid} ${id};`)
  }

  read(): Entry[] {
    // A SIGKILL can cut a write short at a page boundary, so only a line with its end mark counts.
    return [...readFileSync(this.path, 'utf8').matchAll(/^(\w+) (\d+) (\S*);$/gm)].map(
      ([, step, pid, id]) => ({ step, pid: Number(pid), id }) as Entry,
    )
  }

  close(): void {
    closeSync(this.#file)
  }
}
