import { expect, test } from 'vitest'
import { TOKEN } from './billing.ts'
import { button, expectCount, expectText, submitToken } from './browser.ts'
import { letterOf, lettersOf, record, withSql } from './letters.ts'
import { useDashboard } from './suite.ts'

const suite = useDashboard()

test('the keyboard alone finds, reads, selects and discards letters', async () => {
  await record(suite.target, [...lettersOf('refunds', 3), letterOf('webhooks')])
  const { page, region, causes, rows, drawer, confirmation, progress } = await suite.open()
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key)
  }
  await expectCount(rows).toBe(4)

  await press('?')
  await page.getByRole('dialog', { name: 'Keyboard shortcuts' }).waitFor()
  await press('Escape', '/')
  await page.keyboard.type('exceeds charge\n')
  await expectCount(rows).toBe(3)
  await expectCount(causes).toBe(1)

  await press('j', 'j', 'Enter')
  await expectText(drawer).toMatch(/^Letter 3.*Message id/s)
  await press('j')
  await expectText(drawer).toMatch(/^Letter 2.*Message id/s)
  await press('Escape')
  await expectCount(drawer).toBe(0)

  await press('x', 'j', 'j', 'x')
  await expectText(region('Letters')).toContain('2 selected')
  await press('d')
  await button(confirmation, 'Discard 2 letters').waitFor()
  await press('Tab', 'Enter')
  await expectText(progress).toContain('Discarded 2 letters')
  const { dead_letters } = await suite.target.call('dead-letters?status=discarded')
  expect(dead_letters.map(({ id }) => id)).toEqual(['3', '1'])
})

test('a copied link opens the same view for someone else, and Back undoes each step', async () => {
  await record(suite.target, [...lettersOf('refunds', 2), letterOf('webhooks')])
  const { page, causes, rows, drawer } = await suite.open({ permissions: ['clipboard-read', 'clipboard-write'] })
  await causes.getByRole('link', { name: '2 letters' }).click()
  await expectCount(rows).toBe(2)
  await rows.last().getByRole('link').click()
  await button(drawer, 'Copy a link to this letter').click()
  await expectText(drawer).toContain('Copied')
  const link = new URL(await page.evaluate(() => navigator.clipboard.readText()))

  const colleague = await suite.open({ search: link.search })
  await expectText(colleague.drawer).toContain('Letter 1')
  await button(colleague.drawer, 'Close').click()
  await expectCount(colleague.rows).toBe(2)

  await page.goBack()
  await expectCount(drawer).toBe(0)
  await page.goBack()
  await expectCount(rows).toBe(3)
})

test('the chart reads out a bar, and narrows the view to a bar or a dragged span', async () => {
  await record(suite.target, [...lettersOf('refunds', 3), ...lettersOf('webhooks', 2)])
  await withSql(
    suite.target,
    (sql) =>
      sql`update settleq.dead_letters set received_at = '2026-03-01T03:00Z'::timestamptz + id * interval '10 min'`,
  )
  const search = '?since=2026-03-01T03:00:00Z&until=2026-03-01T03:51:00Z'
  const { page, region, rows } = await suite.open({ search })
  const chart = page.getByRole('slider')
  await chart.press('ArrowRight')
  await expect.poll(() => chart.getAttribute('aria-valuetext')).toBe('Mar 1, 03:50: 1 letter')
  await expectText(chart).toContain('timed out')
  await expectText(region('Failures')).toMatch(/03:00\s+03:10\s+03:20/)
  await chart.press('Enter')
  await expectCount(rows).toBe(1)

  await page.goBack()
  await expectText(region('Failures')).toContain('5 dead letters')
  const { x, y, width } = await chart.boundingBox()
  await page.mouse.move(x + width * 0.7, y + 20)
  await page.mouse.down()
  await page.mouse.move(x + width * 0.1, y + 20)
  await page.mouse.up()
  await expectText(region('Failures')).toContain('3 dead letters from 1 cause')
})

test('the list pages, filters, and holds still while new letters arrive', async () => {
  await record(suite.target, lettersOf('refunds', 30))
  const { page, region, rows } = await suite.open()
  await expectCount(rows).toBe(25)
  await button(page, 'Older').click()
  await expectText(region('Letters')).toContain('26–30 of 30')
  await button(page, 'Newer').click()
  await expectText(region('Letters')).toContain('1–25 of 30')

  await record(suite.target, [letterOf('webhooks')])
  await expectText(region('Failures')).toContain('31 dead letters from 2 causes')
  expect(await rows.first().innerText()).toContain('Refund')
  await button(page, 'Show the newest').click()
  await expectText(rows.first()).toContain('Delivery')

  await page.getByLabel('Filter by reason').selectOption('exhausted')
  await page.getByLabel('Filter by time').selectOption('Last hour')
  await expectCount(rows).toBe(1)
  await page.getByLabel('Search').fill('no such text')
  await button(page, 'Clear the filters').click()
  await expectCount(rows).toBe(25)
  expect(await page.getByLabel('Search').inputValue()).toBe('')
})

test('a cause keeps its colour when it is no longer the largest', async () => {
  await record(suite.target, [...lettersOf('refunds', 2), letterOf('webhooks')])
  const { causes } = await suite.open()
  const colour = (cause) => cause.locator('.swatch').evaluate((swatch) => getComputedStyle(swatch).backgroundColor)
  const before = [await colour(causes.first()), await colour(causes.last())]
  await record(suite.target, lettersOf('webhooks', 2))
  await expectText(causes.first()).toContain('Delivery')
  expect([await colour(causes.last()), await colour(causes.first())]).toEqual(before)
  expect(before[0]).not.toBe(before[1])
})

test.for([
  { search: '?since=yesterday', message: 'since must be an ISO 8601 date' },
  { search: '?letter=404', message: 'There is no dead letter 404' },
  { search: '?letter=groups', message: 'does not name a dead letter' },
])('the link $search says what is wrong with it', async ({ search, message }) => {
  const { page } = await suite.open({ search })
  await expectText(page.getByRole('alert')).toContain(message)
})

test('an outage is never shown as an empty store, and the page recovers by itself', async () => {
  await record(suite.target, [letterOf('refunds')])
  const { page, rows } = await suite.open({ signIn: false })
  await page.route(/\/(stats|dead-letters)/, (route) => route.fulfill({ status: 502, body: '<h1>Bad Gateway</h1>' }))
  await submitToken(page, TOKEN)
  await expectText(page.getByRole('alert')).toContain('HTTP 502')
  await expectText(page.getByRole('banner')).toContain('Offline')
  expect(await page.getByText('No dead letters').count()).toBe(0)

  await page.unrouteAll()
  await expectCount(rows).toBe(1)
  await expectCount(page.getByRole('alert')).toBe(0)
})

test('the token lasts for the tab alone, and is asked for again once it is refused', async () => {
  const { page } = await suite.open({ signIn: false })
  const empty = page.getByRole('heading', { name: 'No dead letters' })
  await submitToken(page, 'wrong')
  await expectText(page.getByRole('alert')).toContain('did not accept')
  await submitToken(page, `“${TOKEN}”`)
  await expectText(page.getByRole('alert')).toContain('curly quote')
  await submitToken(page, ` ${TOKEN} `)
  await empty.waitFor()
  await page.reload()
  await empty.waitFor()
  expect(await page.context().storageState()).toEqual({ cookies: [], origins: [] })

  await page.route('**/stats', (route) => route.continue({ headers: { authorization: 'Bearer rotated' } }))
  await expectText(page.getByRole('alert')).toContain('no longer accepts')
  await page.unrouteAll()
  await submitToken(page, TOKEN)
  await button(page, 'Sign out').click()
  expect(await page.evaluate(() => sessionStorage.length)).toBe(0)
})

test('the causes catch up even when the number of dead letters stays the same', async () => {
  await record(suite.target, [letterOf('refunds')])
  const { page, causes } = await suite.open({ signIn: false })
  await page.clock.install()
  await submitToken(page, TOKEN)
  await expectText(causes).toContain('Refund')
  await withSql(suite.target, (sql) => sql`update settleq.dead_letters set error = 'Failed again'`)
  await expect.poll(() => page.clock.fastForward(4_000).then(() => causes.innerText())).toContain('Failed again')
})

test('a forgotten tab stops polling until it is touched', async () => {
  const { page } = await suite.open({ signIn: false })
  await page.clock.install()
  await submitToken(page, TOKEN)
  await expectText(page.getByRole('banner')).toContain('Live')
  await expect
    .poll(async () => {
      await page.clock.fastForward('16:00')
      return page.getByRole('banner').innerText()
    })
    .toContain('Paused')
  const polls = []
  page.on('request', (request) => polls.push(request.url()))
  for (let minute = 0; minute < 5; minute++) await page.clock.fastForward('01:00')
  // One may have been due when the pause began.
  expect(polls.filter((url) => url.endsWith('/stats')).length).toBeLessThan(2)
  await page.mouse.move(200, 200)
  await expectText(page.getByRole('banner')).toContain('Live')
})

test('the theme follows the system until it is switched, which lasts', async () => {
  const { page } = await suite.open({ colorScheme: 'dark' })
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor)
  expect(await background()).toBe('rgb(13, 15, 20)')
  await button(page, 'Switch between light and dark').click()
  await page.reload()
  expect(await background()).toBe('rgb(246, 247, 249)')
})
