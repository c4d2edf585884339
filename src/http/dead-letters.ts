import { stringify } from 'lossless-json'
import { systemClock } from '../core/clock.ts'
import { isRecord } from '../core/options.ts'
import { runAction } from '../core/triage/actions.ts'
import { badRequest } from '../core/triage/requests.ts'
import type { ReplayTo } from '../core/triage/resend.ts'
import { SettleqError, type SystemScope } from '../ports/index.ts'
import type { ActionName } from './api.ts'
import { jsonResponse } from './errors.ts'
import { readJson, readQuery } from './input.ts'
import type { AppContext, AppOptions } from './options.ts'

type Route = (c: AppContext) => Promise<Response>

export function storeOf(c: AppContext): SystemScope {
  if (c.env.database) return c.env.database.deadLetters
  throw new SettleqError('UNSUPPORTED', "This service has no database: its dead letters are in the queue's dlq.")
}

export function queryRoute(read: (store: SystemScope, query: unknown, now: number) => Promise<unknown>): Route {
  return async (c) => jsonResponse(await read(storeOf(c), readQuery(c), Date.now()))
}

export function actionRoute(name: ActionName): Route {
  return async (c) => {
    // Ignoring `?dry_run=true` would carry the action out.
    if (new URL(c.req.url).search) throw badRequest(`A ${name} takes its fields in the JSON body, not in the query.`)
    const { application, replayTo = ownQueue(application) } = c.env
    const request = await readJson(c)
    if (isRecord(request) && typeof request.body === 'object' && request.body) request.body = bodyText(request.body)
    return jsonResponse(await runAction({ store: storeOf(c), clock: systemClock, replayTo }, name, request))
  }
}

function ownQueue({ targetFor }: AppOptions['application']): ReplayTo {
  return ({ queue, local }) => {
    const { sink, kind } = targetFor(queue)
    if (!local || sink.database) return sink
    throw new SettleqError(
      'REPLAY_REFUSED',
      `It came from the Postgres queue "${queue}", and the queue of that name here is another (${kind}). ` +
        'Replay it where that queue is consumed, or with the CLI on the database.',
    )
  }
}

function bodyText(body: object): string | undefined {
  try {
    return stringify(body)
  } catch {
    throw badRequest('body is nested too deeply. Give it as text.')
  }
}
