import { resolve } from 'node:path'

export interface Project {
  readonly folder: string
  readonly kind: 'node' | 'worker-d1' | 'worker-postgres'
  readonly name: string
  /** For the local server only. */
  readonly token: string
}

type Section = readonly [title: string, ...commands: string[]]

const LOCAL_URL = 'http://127.0.0.1:8787'
const LOCAL_DATABASE = 'postgres://postgres:postgres@127.0.0.1:5432/postgres'
const LONGEST_RETENTION_SECONDS = 1_209_600

/** Commands that can be pasted as they are. */
export function nextSteps(project: Project): string {
  const sections = [...locally(project), ...(project.kind === 'node' ? inProduction() : onCloudflare(project))]
  return sections.map((lines) => lines.join('\n  ')).join('\n\n')
}

function locally({ folder, kind, token }: Project): Section[] {
  const enter = resolve(folder) === process.cwd() ? [] : [`cd ${shellWord(folder)}`]
  const postgres = kind === 'worker-postgres'
  const node = kind === 'node' ? '' : ' on Node 22.19 or later'
  return [
    ['If your settleq is a tarball or a git URL, give that to `npm install` below.'],
    [
      `Run it${node}${postgres ? ', with the database that localConnectionString in wrangler.toml names' : ''}:`,
      ...enter,
      'npm install',
      'npm test',
      ...(postgres ? [`npx settleq migrate --database ${LOCAL_DATABASE}`] : []),
      'npm run dev',
    ],
    [
      'In a second terminal, send two events and see one of them fail:',
      ...enter,
      `export ADMIN_TOKEN=${token}`,
      `npx settleq send events.jsonl --url ${LOCAL_URL}`,
      `npx settleq dead list --url ${LOCAL_URL}`,
    ],
  ]
}

function inProduction(): Section[] {
  return [
    [
      'In production, with DATABASE_URL set to your PostgreSQL database:',
      'export ADMIN_ROUTES=on ADMIN_TOKEN="$(openssl rand -hex 32)"',
      'npx settleq migrate',
      'npm run build',
      'NODE_ENV=production npm start',
    ],
  ]
}

function onCloudflare({ kind, name }: Project): Section[] {
  const database: Section =
    kind === 'worker-d1'
      ? [
          'Create the database. The Worker migrates it on first use:',
          `npx wrangler d1 create ${name} --no-update-config`,
        ]
      : [
          'With DATABASE_URL set to your PostgreSQL database, migrate it and bind it. Put the new id in wrangler.toml:',
          'npx settleq migrate',
          `npx wrangler hyperdrive create ${name} --connection-string "$DATABASE_URL" --caching-disabled --no-update-config`,
        ]
  return [
    [
      'To deploy, create the queues. On the Free plan, where retention is fixed, leave that flag out:',
      `npx wrangler queues create ${name}-events`,
      `npx wrangler queues create ${name}-events-dlq --message-retention-period-secs ${LONGEST_RETENTION_SECONDS}`,
    ],
    database,
    [
      'Deploy, and set the token of the dashboard to a long random secret:',
      'npm run deploy',
      'npx wrangler secret put ADMIN_TOKEN',
    ],
  ]
}

function shellWord(text: string): string {
  return /^[\w./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`
}
