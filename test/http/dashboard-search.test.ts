import { expect, onTestFinished, test, vi } from 'vitest'
import { Client } from '../../src/http/dashboard/client/client.ts'
import { letter, STORES } from '../support/dead-letters.ts'
import { serve, TOKEN } from './client.ts'

test("the dashboard's search goes on past an empty page, and stops at a full one", async () => {
  const { empty, recordAt } = await STORES.memory()
  const { call } = serve({ database: { kind: 'memory', deadLetters: await empty() } })
  const rare = [...'abc'].map((id) => letter({ id, body: 'rare' }))
  const others = Array.from({ length: 5_001 }, () => letter())
  await recordAt(1_000, rare)
  await recordAt(2_000, others)
  const fetch = vi.fn(async ({ pathname, search }) => Response.json((await call(pathname + search)).body))
  vi.stubGlobal('fetch', fetch).stubGlobal('location', new URL('http://localhost/internal/dashboard'))
  onTestFinished(() => void vi.unstubAllGlobals())

  const page = await new Client(TOKEN, () => {}).list({ q: 'rare', limit: 2 }, new AbortController().signal)
  expect(page).toMatchObject({ dead_letters: [{ event_id: 'c' }, { event_id: 'b' }], next_cursor: expect.any(String) })
  expect(fetch).toHaveBeenCalledTimes(2)
})
