import { readFile } from 'node:fs/promises'
import { getSystemErrorMap } from 'node:util'
import { SettleqError } from '../../ports/index.ts'

const utf8 = new TextDecoder('utf-8', { fatal: true })

export function invalidFile(name: string, line: number | undefined, problem: string): SettleqError {
  return new SettleqError('INVALID_FILE', `${name}${line === undefined ? '' : `, line ${line}`}: ${problem}`)
}

/** For `catch`: a system error as a sentence about the file. */
export function failWith(action: string, path: string): (error: NodeJS.ErrnoException) => never {
  return (error) => {
    const reason = getSystemErrorMap().get(error.errno ?? 0)?.[1] ?? error.message
    throw new SettleqError('INVALID_FILE', `Cannot ${action} ${path}: ${reason}.`)
  }
}

/** Drops a BOM. Other encodings are refused, since a guess would change the text in silence. */
export function decodeText(bytes: Uint8Array, name: string, line?: number): string {
  try {
    return utf8.decode(bytes)
  } catch {
    throw invalidFile(name, line, 'this is not UTF-8 text. Save the file as UTF-8.')
  }
}

export async function readText(path: string): Promise<string> {
  return decodeText(await readFile(path).catch(failWith('read', path)), path)
}
