import type { EventConsumer } from '../ports/index.ts'

/** Gives the consumer back, with `event.payload` typed by its schema and `deps` by its handler's context. */
export function defineConsumer<Payload = unknown, Deps = unknown>(
  consumer: EventConsumer<Payload, Deps>,
): EventConsumer<Payload, Deps> {
  return consumer
}
