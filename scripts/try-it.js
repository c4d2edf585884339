import { randomBytes } from 'node:crypto'

/** The environment, with test routes on and a new token unless it says otherwise. */
export function demoVariables() {
  return { TEST_ROUTES: 'on', ADMIN_TOKEN: randomBytes(16).toString('hex'), ...process.env }
}

const quote = (text) => `'${text.replaceAll("'", `'\\''`)}'`

export function thingsToTry(url, { TEST_ROUTES, ADMIN_TOKEN }) {
  const running = `The activity feed is running on ${url}`
  if (TEST_ROUTES !== 'on' || !ADMIN_TOKEN) return running
  const curl = (path) => `curl -sSg -w '\\n' -H ${quote(`Authorization: Bearer ${ADMIN_TOKEN}`)} ${quote(url + path)}`
  const inject = (payload) =>
    `${curl('/internal/inject-event')} -d ${quote(JSON.stringify({ topic: 'issue.opened', payload }))}`
  return `
${running}

# A good event
${inject({ project_id: 'demo' })}

# One without project_id: a dead letter at once
${inject({})}

# A body that is not JSON: a dead letter that keeps the text
${curl('/internal/probes/queue-raw')} -d 'not json'

# The feed
${curl('/activity?project_id=demo')}

# The dead letters
${curl('/internal/dead-letters')}

The dashboard is at ${url}/internal/dashboard and asks for the token, ${ADMIN_TOKEN}
`
}
