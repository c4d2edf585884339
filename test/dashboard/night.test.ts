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
  { runtime: 'Node', start: startOnNode, depth: /Ready\s+0\s+Delayed\s+0\s+In flight\s+0\s+Dead\s+18,760/ },
  { runtime: 'the Worker', start: startOnWorker, depth: /Dead\s+18,760/ },
])(
  'on $runtime, one of three causes of 50,000 dead letters is found, read, replayed and drained',
  { timeout: 300_000 },
  async ({ start, depth }) => {
    const target = await start()
    onTestFinished(() => target.stop())
    await stageIncident(target, { invoices: 31_240, webhooks: 14_105, refunds: 4_655 })
    const { page, region, causes, drawer, confirmation, progress } = await openTab(browser, target)

    await expectText(region('Failures')).toContain('50,000 dead letters from 3 causes')
    expect(await causes.allInnerTexts()).toEqual([
      expect.stringMatching(/Cannot read properties of undefined \(reading 'country'\).*31,240 letters/s),
      expect.stringMatching(/to hooks\.partner\.example timed out.*14,105 letters/s),
      expect.stringMatching(/exceeds charge.*4,655 letters/s),
    ])

    await causes.getByRole('link', { name: /Cannot read properties/ }).click()
    await expectText(region('Error')).toMatch(/TypeError.*at vatRate .*at priceInvoice /s)
    await expectText(region('Body')).toContain('"topic": "invoice.created"')
    await button(drawer, 'Close').click()

    await target.deployFix()
    await button(causes.first(), 'Replay').click()
    await button(confirmation, 'Replay 31,240 letters').click()
    await expectText(progress).toMatch(/[1-9][\d,]* of 31,240/)
    await progress.getByText('Replayed 31,240 letters').waitFor({ timeout: 200_000 })

    await expect.poll(() => target.handled()).toBe(31_240)
    await expectText(region('Failures')).toContain('18,760 dead letters from 2 causes')
    await expectText(region('Queues')).toMatch(depth)
    await expectText(progress).toContain('No new dead letters')
    await expectCount(page.getByRole('alert')).toBe(0)
    expect(await target.count('status=replayed&topic=invoice.created')).toBe(31_240)
    expect(await target.count('status=resolved')).toBe(31_240)
  },
)
