// Tries for the lock each time it reads a line, and keeps what it gets until it is killed.
import { createInterface } from 'node:readline'
import { lockFolder } from '../../src/native/embedded/folder-lock.ts'

console.log('ready')
for await (const folder of createInterface({ input: process.stdin })) {
  const outcome = await lockFolder(folder).then(
    () => 'won',
    (error) => error.code,
  )
  console.log(`${folder} ${outcome}.`)
}
