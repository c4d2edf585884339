/** Text such as `'30s'` or `'2m 30s'`, or a number of milliseconds. */
export type Duration = string | number

export type Cancel = () => void

export interface Clock {
  /** Milliseconds since the epoch. Never goes backwards. */
  now(): number
  after(ms: number, callback: () => void): Cancel
  /** Runs the callback once pending I/O has had its turn. */
  defer(callback: () => void): void
}
