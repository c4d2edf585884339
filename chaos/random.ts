import { hash } from 'node:crypto'

/** Gives a whole number from 0 to below `bound`. */
export type Random = (bound: number) => number

/** Each `stream` of a seed has its own sequence, so that timing in one cannot shift another. */
export function seeded(seed: number, stream: string): Random {
  let drawn = 0
  return (bound) => hash('sha256', `${seed} ${stream} ${drawn++}`, 'buffer').readUInt32BE() % bound
}
