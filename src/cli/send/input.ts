import { randomUUID } from 'node:crypto'
import { type FileHandle, open, unlink, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { failWith, invalidFile } from '../../native/resources/files.ts'

const CHUNK_BYTES = 256 * 1024

/** Bytes that can be read twice: once to check them, once to send them. */
export interface Input {
  readonly name: string
  chunks(): AsyncIterable<Buffer>
  close(): Promise<void>
}

export async function openInput(path: string): Promise<Input> {
  if (path === '-') return inputOf('standard input', await spool(process.stdin))
  const file = await open(path).catch(failWith('read', path))
  if ((await file.stat()).isFile()) return inputOf(path, file)
  return inputOf(path, await spool(file.createReadStream()).catch(failWith('read', path)))
}

async function inputOf(name: string, file: FileHandle): Promise<Input> {
  // What is appended after this point has not been checked, so it is not sent.
  const { size } = await file.stat()
  return {
    name,
    async *chunks(): AsyncIterable<Buffer> {
      for (let position = 0; position < size; position += CHUNK_BYTES) {
        const length = Math.min(CHUNK_BYTES, size - position)
        const { buffer, bytesRead } = await file.read({ buffer: Buffer.allocUnsafe(length), position })
        if (bytesRead < length) throw invalidFile(name, undefined, 'it became shorter while it was being read.')
        yield buffer
      }
    },
    close: () => file.close(),
  }
}

async function spool(pipe: AsyncIterable<Buffer>): Promise<FileHandle> {
  const path = join(tmpdir(), `settleq-${randomUUID()}`)
  const file = await open(path, 'wx+', 0o600).catch(failWith('create', path))
  // With its name gone, no copy of the events is left however the process ends.
  await unlink(path)
  await writeFile(file, pipe)
  return file
}
