import { afterAll, beforeAll, beforeEach } from 'vitest'
import { launchChromium, openTab } from './browser.ts'
import { withSql } from './letters.ts'
import { startOnNode } from './targets.ts'

/** One browser and one service on Node for a file, with no dead letters at the start of each test. */
export function useDashboard() {
  const suite = { open: (options) => openTab(suite.browser, suite.target, options) }
  beforeAll(async () => {
    ;[suite.browser, suite.target] = await Promise.all([launchChromium(), startOnNode()])
  })
  beforeEach(async () => {
    await withSql(
      suite.target,
      (sql) => sql`truncate settleq.dead_letters, settleq.dead_letter_claims restart identity`,
    )
  })
  afterAll(() => Promise.all([suite.browser.close(), suite.target.stop()]))
  return suite
}
