// Everything that the Worker and the Node service share.
import { type AnyConsumer, type RetryOptions, requireToken } from 'settleq'
import { activity, type Deps, isShortText } from './consumer.ts'
import { probes } from './probe.ts'
import type { ActivityStore } from './store.ts'

export interface Variables {
  ADMIN_TOKEN?: string
  TEST_ROUTES?: string
  RETRY_DELAY?: string
  RETRY_FACTOR?: string
  PROBE_OPTIONS?: string
}

interface Settings {
  consumers: AnyConsumer<Deps>[]
  retry: RetryOptions
  queueOptions?: object
}

export function settings(env: Variables): Settings {
  const probe = env.TEST_ROUTES === 'on' ? probes(env.PROBE_OPTIONS) : undefined
  return {
    consumers: [activity, ...(probe?.consumers ?? [])],
    retry: { delay: env.RETRY_DELAY || undefined, factor: env.RETRY_FACTOR ? Number(env.RETRY_FACTOR) : undefined },
    queueOptions: probe?.queueOptions,
  }
}

export function isFeedRequest(request: Request): boolean {
  return request.method === 'GET' && new URL(request.url).pathname === '/activity'
}

/** `GET /activity?project_id=` */
export async function feed(request: Request, env: Variables, store: ActivityStore): Promise<Response> {
  const refusal = await requireToken(request, env.ADMIN_TOKEN)
  if (refusal) return refusal
  const projectId = new URL(request.url).searchParams.get('project_id')
  if (isShortText(projectId)) return Response.json({ activity: await store.list(projectId) })
  const error = { code: 'BAD_PROJECT_ID', message: 'Name a project, as in /activity?project_id=demo.' }
  return Response.json({ error }, { status: 400 })
}
