const URL_PASSWORD = /(:\/\/[^\s:/@]{0,200}:)(?!\d+\/)\S{1,500}@/g
const URL_SECRET = /([?&][\w-]{0,40}(?:password|token|secret|key|signature)=)[^\s&]+/gi
const BEARER_TOKEN = /\b(Bearer )[\w.~+/=-]{8,}/g

/** For anything that is stored or shown. */
export function hideCredentials(text: string): string {
  return text.replace(URL_PASSWORD, '$1***@').replace(URL_SECRET, '$1***').replace(BEARER_TOKEN, '$1***')
}

const NAMED_THING = /\b(?:relation|table|column|constraint|index|schema|database|role|user|queue|topic|consumer) $/i
// How V8, Node, Drizzle and Postgres repeat their input outside double quotes.
const UNQUOTED_INPUT =
  /(Unexpected token|Cannot convert(?=.{0,2000} to a BigInt)|operator to search for|' on (?:string|number)|\. Received|\nparams:|Failing row contains|\)=\().*/s

/** For logs: parsers and databases quote the input that they refused, and that input is the payload. */
export function hideQuotedInput(text: string): string {
  const shown = text.replace(UNQUOTED_INPUT, '$1 …')
  let open = shown.indexOf('"')
  while (open !== -1 && NAMED_THING.test(shown.slice(Math.max(0, open - 12), open))) {
    const close = shown.indexOf('"', open + 1)
    open = close === -1 ? -1 : shown.indexOf('"', close + 1)
  }
  if (open === -1) return shown
  // Input may hold quotes of its own, or be cut short, so only a balanced last quote ends it.
  const balanced = shown.slice(open).split('"').length % 2 === 1 && !shown.endsWith('…')
  return `${shown.slice(0, open)}"…"${balanced ? shown.slice(shown.lastIndexOf('"') + 1) : ''}`
}
