import { activityService } from '../examples/activity/service.ts'
import { demoVariables, thingsToTry } from './try-it.js'

const env = Object.assign(process.env, demoVariables())
try {
  const service = await activityService(env)
  await Promise.all([service.run(), service.start().then(() => console.log(thingsToTry(service.url, env)))])
} catch (error) {
  if (!/^E\d{4}$/.test(error.code)) throw error
  console.error(`${error.code}: ${error.message}`)
  process.exitCode = 1
}
