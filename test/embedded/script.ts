// A user's program. Its arguments are the folder and what to do.
import { createService } from 'settleq/native'

const [folder, action, exitCode] = process.argv.slice(2)
if (exitCode) process.exitCode = Number(exitCode)
const seen = []
const hold = (event) => {
  console.log(`holding ${event.event_id}`)
  return new Promise(() => {})
}
const handle = action === 'hold' ? hold : (event) => void seen.push(event.event_id)
const service = createService({
  database: `embedded:${folder}`,
  consumers: [{ name: 'all', topic: '*', handle }],
  lease: '1h',
})

if (action === 'send') {
  await service.send({ event_id: 'only', topic: 'test' })
} else if (action === 'hold') {
  await service.start()
  for (let count = 0; ; count++) {
    await service.send({ event_id: `e${count}`, topic: 'test' })
    console.log(`sent e${count}.`)
  }
} else if (action === 'drain') {
  await service.start()
  for (let stats = await service.stats(); stats.ready + stats.inFlight > 0; ) stats = await service.stats()
  await service.stop()
}
const listeners = process.eventNames().filter((name) => /^(SIG|exit|beforeExit|uncaught|unhandled)/.test(String(name)))
const handles = process.getActiveResourcesInfo().filter((kind) => !/^(Pipe|Immediate|FSReq)/.test(kind))
console.log(JSON.stringify({ seen, listeners, exitCode: String(process.exitCode), handles }))
