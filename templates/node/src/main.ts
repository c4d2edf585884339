import { createService } from 'settleq/native'
import { welcome } from './consumers.ts'

const service = createService({
  consumers: [welcome],
  // Without it, the queue and its dead letters are kept in the folder .settleq.
  database: process.env.DATABASE_URL,
  port: Number(process.env.PORT ?? 8787),
  host: process.env.HOST,
})

await service.start()
console.log(`Consuming. The dashboard is at ${new URL('/internal/dashboard', service.url)}`)
await service.run()
