import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest'
import { button, expectCount, expectText, launchChromium, openTab } from './browser.ts'
import { stageIncident } from './letters.ts'
import { startOnNode, startOnWorker } from './targets.ts'

let browser
beforeAll(async () => {
  browser = await launchChromium()
})
afterAll(() => browser.close())

test.for([
  { runtime: 'Node', start: startOnNode, depth: /Ready\s+0\s+Delayed\s+0\s+In flight\s+0\s+Dead\s+37,520/ },
  { runtime: 'the Worker', start: startOnWorker, depth: /Dead\s+37,520/ },
])(
  'on $runtime, one of three causes of 50,000 dead letters is found, read, replayed and drained',
  { timeout: 300_000 },
  async ({ start, depth }) => {
    const target = await start()
    onTestFinished(() => target.stop())
    await stageIncident(target, { webhooks: 32_865, invoices: 12_480, refunds: 4_655 })
    const startedAt = performance.now()
    const { page, region, causes, drawer, confirmation, progress } = await openTab(browser, target)

    await expectText(region('Failures')).toContain('50,000 dead letters from 3 causes')
    expect(await causes.allInnerTexts()).toEqual([
      expect.stringMatching(/to hooks\.partner\.example timed out.*32,865 letters/s),
      expect.stringMatching(/Cannot read properties of undefined \(reading 'country'\).*12,480 letters/s),
      expect.stringMatching(/exceeds charge.*4,655 letters/s),
    ])

    await causes.getByRole('link', { name: /Cannot read properties/ }).click()
    await expectText(region('Error')).toMatch(/TypeError.*at vatRate .*at priceInvoice /s)
    await expectText(region('Body')).toContain('"topic": "invoice.created"')
    await button(drawer, 'Close').click()

    await target.deployFix()
    await button(causes.nth(1), 'Replay').click()
    await button(confirmation, 'Replay 12,480 letters').click()

    await progress.getByText('Replayed 12,480 letters').waitFor({ timeout: 120_000 })

    await expect.poll(() => target.handled()).toBe(12_480)
    await expectText(region('Failures')).toContain('37,520 dead letters from 2 causes')
    await expectText(region('Queues')).toMatch(depth)
    await expectText(progress).toContain('No new dead letters')
    expect(performance.now() - startedAt).toBeLessThan(120_000)
    await expectCount(page.getByRole('alert')).toBe(0)
    expect(await target.count('status=replayed&topic=invoice.created')).toBe(12_480)
    expect(await target.count('status=resolved')).toBe(12_480)
  },
)
