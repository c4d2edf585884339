import { existsSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { chromium } from 'playwright-core'
import { expect, onTestFinished } from 'vitest'
import { TOKEN } from './billing.ts'

export function launchChromium() {
  const candidates = process.env.PATH.split(delimiter).flatMap((folder) =>
    ['chromium', 'chromium-browser', 'google-chrome'].map((name) => join(folder, name)),
  )
  const executablePath = candidates.find((path) => existsSync(path))
  if (!executablePath) throw new Error('The dashboard tests need chromium on PATH.')
  return chromium.launch({
    executablePath,
    args: ['--disable-gpu', '--disable-quic', '--disable-background-networking'],
  })
}

/** A tab in a fresh profile. Its test fails on any script error, policy violation, alert or outside request. */
export async function openTab(browser, target, { search = '', signIn = true, ...options } = {}) {
  const context = await browser.newContext({ viewport: { width: 1280, height: 860 }, timezoneId: 'UTC', ...options })
  context.setDefaultTimeout(60_000)
  const page = await context.newPage()
  const faults = []
  await page.exposeFunction('reportFault', (fault) => faults.push(fault))
  await page.addInitScript(() => {
    addEventListener('securitypolicyviolation', (event) => reportFault(`violated ${event.violatedDirective}`))
  })
  page.on('pageerror', (error) => faults.push(error.stack))
  page.on('dialog', (dialog) => {
    faults.push(`${dialog.type()} ${dialog.message()}`)
    return dialog.accept()
  })
  page.on('request', (request) => {
    const url = request.url()
    if (!url.startsWith(`${target.origin}/`) || decodeURIComponent(url).includes(TOKEN)) faults.push(`fetched ${url}`)
  })
  onTestFinished(async () => {
    await context.close()
    expect(faults).toEqual([])
  })

  await page.goto(target.dashboard + search)
  if (signIn) await submitToken(page, TOKEN)
  return { page, faults, ...partsOf(page) }
}

export async function submitToken(page, token) {
  await page.getByLabel('Admin token').fill(token)
  await page.keyboard.press('Enter')
}

function partsOf(page) {
  const region = (name) => page.getByRole('region', { name, exact: true })
  return {
    region,
    causes: region('Causes').getByRole('listitem'),
    rows: region('Letters').locator('tbody tr'),
    drawer: page.getByRole('dialog', { name: /^Letter/ }),
    confirmation: page.getByRole('dialog', { name: /^(Replay|Discard)$/ }),
    progress: region('Progress'),
  }
}

export const button = (within, name) => within.getByRole('button', { name, exact: true })

/** Waits for what the element says. */
export const expectText = (locator) => expect.poll(() => locator.innerText())

export const expectCount = (locator) => expect.poll(() => locator.count())
