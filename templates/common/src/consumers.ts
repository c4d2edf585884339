import { ConsumerError, defineConsumer } from 'settleq'
import { z } from 'zod'

export const welcome = defineConsumer({
  name: 'welcome',
  topic: 'user.created',
  schema: z.object({ email: z.string() }),
  async handle(event) {
    const { email } = event.payload
    // A permanent error makes a dead letter at once. Any other error is retried first.
    if (!email.includes('@')) throw ConsumerError.permanent('not an email address')
    console.log(`Welcome, ${email}`)
  },
})
