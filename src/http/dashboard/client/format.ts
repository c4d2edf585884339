const UNITS: readonly (readonly [Intl.RelativeTimeFormatUnit, number])[] = [
  ['day', 86_400_000],
  ['hour', 3_600_000],
  ['minute', 60_000],
]

const numbers = new Intl.NumberFormat('en')
const compactNumbers = new Intl.NumberFormat('en', { notation: 'compact' })
const relativeTimes = new Intl.RelativeTimeFormat('en', { style: 'narrow' })

export const number = (value: number): string => numbers.format(value)
export const compact = (value: number): string => compactNumbers.format(value)
export const plural = (count: number, noun: string): string => `${number(count)} ${noun}${count === 1 ? '' : 's'}`

export function size(bytes: number): string {
  if (bytes < 1024) return plural(bytes, 'byte')
  return bytes < 1024 ** 2 ? `${(bytes / 1024).toFixed(1)} KiB` : `${(bytes / 1024 ** 2).toFixed(1)} MiB`
}

export function ago(time: string): string {
  const elapsed = Date.now() - Date.parse(time)
  const fitting = UNITS.find(([, length]) => elapsed >= length)
  return fitting ? relativeTimes.format(-Math.floor(elapsed / fitting[1]), fitting[0]) : 'just now'
}

function timeFormat(options: Intl.DateTimeFormatOptions): (time: string | number) => string {
  const format = new Intl.DateTimeFormat('en', { hourCycle: 'h23', ...options })
  // A link may hold anything where a time belongs.
  return (time) => (Number.isNaN(new Date(time).getTime()) ? String(time) : format.format(new Date(time)))
}

export const day = timeFormat({ month: 'short', day: 'numeric' })
export const minute = timeFormat({ timeStyle: 'short' })
export const dayAndMinute = timeFormat({ month: 'short', day: 'numeric', hour: '2-digit', minute: '2-digit' })
export const fullTime = timeFormat({ dateStyle: 'medium', timeStyle: 'long' })

/** Spells out control characters and those that reorder text, which would hide or disguise what a message holds. */
export function visible(text: string): string {
  return text.replace(
    /(?![\t\n]|\r\n)[\p{Cc}\p{Bidi_Control}\u200b\ufeff]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  )
}

/** A length of time to follow "per": "minute", "5 minutes". */
export function span(ms: number): string {
  const [unit, length] = UNITS.find(([, each]) => ms % each === 0) ?? ['second', 1_000]
  return ms === length ? unit : plural(ms / length, unit)
}
