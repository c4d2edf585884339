import { createTestQueue } from 'settleq/testing'
import { expect, test } from 'vitest'
import { welcome } from '../src/consumers.ts'

test('a bad address is a dead letter at once, and a good one is not', async () => {
  const queue = createTestQueue({ consumers: [welcome] })

  await queue.send({ topic: 'user.created', payload: { email: 'someone@example.com' } })
  await queue.send({ topic: 'user.created', payload: { email: 'no address' } })
  await queue.settle()

  expect(queue.runs).toHaveLength(2)
  expect(queue.deadLetters).toMatchObject([{ error: 'not an email address', attempts: 1 }])
})
