import { type AnyConsumer, SettleqError } from '../ports/index.ts'
import { invalidOption, isName } from './options.ts'

export type Router<Route> = (topic: string) => Route | undefined

type Routable = { readonly consumer: Pick<AnyConsumer, 'name' | 'topic' | 'fallback'> }

const PATTERN = /^(?:[^*]+|(?:[^*]+\.)?\*)$/

/** Finds the one route for a topic. Topics that overlap are refused, unless one side is a fallback. */
export function createRouter<Route extends Routable>(queue: string, routes: readonly Route[]): Router<Route> {
  const first = table(
    queue,
    routes.filter(({ consumer }) => !consumer.fallback),
  )
  const fallback = table(
    queue,
    routes.filter(({ consumer }) => consumer.fallback),
  )
  return (topic) => first(topic) ?? fallback(topic)
}

function table<Route extends Routable>(queue: string, routes: readonly Route[]): Router<Route> {
  const entries = routes.flatMap((route) => patternsOf(route).map((pattern) => ({ pattern, route })))
  for (const a of entries) {
    const b = entries.find((other) => other.route !== a.route && covers(a.pattern, other.pattern))
    if (!b) continue
    throw new SettleqError(
      'OVERLAPPING_TOPICS',
      `On queue "${queue}", consumer "${a.route.consumer.name}" (${a.pattern}) overlaps consumer ` +
        `"${b.route.consumer.name}" (${b.pattern}). Mark one with fallback: true, or give each its own queue.`,
    )
  }
  const exact = new Map(entries.map(({ pattern, route }) => [pattern, route]))
  const prefixes = entries
    .filter(({ pattern }) => pattern.endsWith('*'))
    .map(({ pattern, route }) => ({ prefix: pattern.slice(0, -1), route }))
  return (topic) => exact.get(topic) ?? prefixes.find(({ prefix }) => topic.startsWith(prefix))?.route
}

function covers(pattern: string, other: string): boolean {
  return pattern.endsWith('*') ? other.startsWith(pattern.slice(0, -1)) : pattern === other
}

function patternsOf({ consumer }: Routable): readonly string[] {
  const patterns = [consumer.topic].flat()
  if (patterns.length > 0 && patterns.every((pattern) => isName(pattern) && PATTERN.test(pattern))) return patterns
  const expected = `a topic, a prefix such as 'invoice.*', '*', or a list of these`
  throw invalidOption(`The topic of consumer "${consumer.name}"`, expected, consumer.topic)
}
