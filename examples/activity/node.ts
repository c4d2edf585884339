import { activityService } from './service.ts'

const service = await activityService(process.env)
await Promise.all([service.run(), service.start().then(() => console.log(`Listening on ${service.url}`))])
