import { expect, test } from 'vitest'
import { button, expectCount, expectText } from './browser.ts'
import { letterOf, lettersOf, record, withSql } from './letters.ts'
import { useDashboard } from './suite.ts'

const suite = useDashboard()

/** Lets `decide` hold or break each real step of an action, by its number. Dry runs pass. */
function interceptSteps(page, decide) {
  let step = 0
  return page.route(/dead-letters\/(replay|discard)$/, (route) =>
    route.request().postDataJSON().dry_run ? route.continue() : decide(route, ++step),
  )
}

test('nothing changes until it is confirmed, and then only what was counted', async () => {
  await record(suite.target, [...lettersOf('refunds', 3), letterOf('webhooks')])
  const { page, causes, confirmation, progress } = await suite.open()
  await button(causes.first(), 'Discard').click()
  await button(confirmation, 'Discard 3 letters').waitFor()
  await page.keyboard.press('Enter')
  await expectCount(confirmation).toBe(0)
  expect(await suite.target.count()).toBe(4)

  await button(causes.first(), 'Discard').click()
  await button(confirmation, 'Discard 3 letters').waitFor()
  await record(suite.target, [letterOf('refunds')])
  await button(confirmation, 'Discard 3 letters').click()
  await expectText(progress).toContain('Discarded 3 letters')
  expect(await suite.target.count()).toBe(2)
})

test('an action on a cause keeps to the filters', async () => {
  const letters = lettersOf('refunds', 3)
  await record(suite.target, letters)
  const { causes, confirmation, progress } = await suite.open({ search: `?q=${letters[1].event_id}` })
  await button(causes, 'Discard').click()
  await expectText(confirmation).toContain(letters[1].event_id)
  await button(confirmation, 'Discard 1 letter').click()
  await expectText(progress).toContain('Discarded 1 letter')
  expect((await suite.target.call('dead-letters/2')).status).toBe('discarded')
})

test('a selected range is discarded, and can be replayed from Discarded', async () => {
  await record(suite.target, lettersOf('refunds', 5))
  const { page, rows, confirmation, progress } = await suite.open()
  await page.getByLabel('Select letter 4').click()
  await page.getByLabel('Select letter 2').click({ modifiers: ['Shift'] })
  await button(page, 'Discard selected').click()
  await button(confirmation, 'Discard 3 letters').click()
  await expectCount(rows).toBe(2)

  await page.getByRole('link', { name: 'discarded', exact: true }).click()
  await expectCount(rows).toBe(3)
  await button(page, 'Replay all').click()
  await button(confirmation, 'Replay 3 letters').click()
  await expectText(progress).toContain('Replayed 3 letters')
  const { dead_letters } = await suite.target.call('dead-letters?status=replayed')
  expect(dead_letters.map(({ id }) => id)).toEqual(['4', '3', '2'])
  await expectText(progress).toContain('3 new dead letters since it began')
})

test('a replay stops between steps, outlasts a lost connection, and sends each letter once', async () => {
  await suite.target.deployFix()
  const handledBefore = await suite.target.handled()
  await record(suite.target, lettersOf('invoices', 1_200))
  const { page, causes, confirmation, progress } = await suite.open()
  const stopPressed = Promise.withResolvers()
  await interceptSteps(page, (route, step) =>
    step === 3 ? route.abort() : stopPressed.promise.then(() => route.continue()),
  )

  await button(causes, 'Replay').click()
  await button(confirmation, 'Replay 1,200 letters').click()
  await button(progress, 'Stop').click()
  expect(await button(causes, 'Discard').isDisabled()).toBe(true)
  stopPressed.resolve()
  await expectText(progress).toMatch(/Stopped\s+500 of 1,200/)
  expect(await suite.target.count()).toBe(700)

  await button(progress, 'Resume').click()
  await expectText(progress).toMatch(/Stopped\s+1,000 of 1,200.*does not answer/s)
  await page.keyboard.press('s')
  await expectText(progress).toContain('Replayed 1,200 letters')
  await page.getByRole('heading', { name: 'No dead letters' }).waitFor()
  await expect.poll(() => suite.target.call('stats')).toMatchObject({ ready: 0, inFlight: 0 })
  expect((await suite.target.handled()) - handledBefore).toBe(1_200)
})

test('an action waits for letters that another operator holds', async () => {
  await record(suite.target, lettersOf('refunds', 2))
  await withSql(
    suite.target,
    (sql) => sql`insert into settleq.dead_letter_claims values (1, 'dead', 'theirs', 'infinity')`,
  )
  const { causes, confirmation, progress } = await suite.open()
  await button(causes, 'Discard').click()
  await button(confirmation, 'Discard 2 letters').click()
  await expectText(progress).toContain('Waiting for another operator')
  await withSql(suite.target, (sql) => sql`update settleq.dead_letters set status = 'replayed' where id = 1`)
  await expectText(progress).toMatch(/Discarded 1 letter.*1 other letter had been resolved/s)
})

test('a letter that cannot be replayed is named with its reason, before and after', async () => {
  await suite.target.deployFix()
  const unfit = [letterOf('invoices', { body: new Map([[1, 2]]) }), letterOf('invoices', { queue: 'retired' })]
  await record(suite.target, [...unfit, letterOf('invoices')])
  const { causes, drawer, confirmation, progress } = await suite.open()
  const reasons = /2 letters.*values that JSON cannot.*#1.*no queue "retired".*#2/s
  await button(causes, 'Replay').click()
  await expectText(confirmation).toMatch(reasons)
  await button(confirmation, 'Replay 1 letter').click()
  await expectText(progress).toContain('Replayed 1 letter')
  await expectText(progress).toMatch(reasons)

  await progress.getByRole('link', { name: '#2' }).click()
  await button(drawer, 'Replay').click()
  await expectText(confirmation).toContain('Nothing to replay')
  expect(await button(confirmation, 'Replay').isDisabled()).toBe(true)
})

test('an edit is replayed with its digits, survives Escape, and leaves a history', async () => {
  const body = '{"event_id":"r1","topic":"refund.requested","payload":{"amount_cents":20000,"n":9007199254740993}}'
  await record(suite.target, [letterOf('refunds', { body, error: new Error('The first failure') })])
  const { page, region, drawer, confirmation } = await suite.open({ search: '?letter=1' })
  await button(drawer, 'Edit').click()
  const editor = drawer.getByLabel('Edited body')
  const edited = (await editor.inputValue()).replace('20000', '15000')
  await editor.fill(edited.slice(1))
  await expectText(drawer).toContain('Not JSON')
  await editor.fill(edited)
  for (let press = 0; press < 3; press++) await page.keyboard.press('Escape')
  await button(drawer, 'Replay with this body').click()
  await button(confirmation, 'Replay 1 letter').click()

  await expectText(region('Replayed as')).toContain('"amount_cents": 15000')
  await expectText(region('Body')).toContain('"amount_cents": 20000')
  await drawer.getByRole('link', { name: '1 new dead letter since it began' }).click()
  await page
    .getByRole('link', { name: /Refund of 15000/ })
    .first()
    .click()
  await expectText(region('Body')).toContain('"n": 9007199254740993')
  await expectText(region('History')).toMatch(/The first failure\s+replayed/)
})

test('an edit keeps the line ends of a text body', async () => {
  await record(suite.target, [letterOf('refunds', { body: 'a,b\r\n1,2\r\n' })])
  const { page, drawer, confirmation, progress } = await suite.open({ search: '?letter=1' })
  await button(drawer, 'Edit').click()
  await page.keyboard.type('x,y\n')
  await button(drawer, 'Replay with this body').click()
  await button(confirmation, 'Replay 1 letter').click()
  await expectText(progress).toContain('Replayed 1 letter')
  expect((await suite.target.call('dead-letters/1')).edited_body).toBe('x,y\r\na,b\r\n1,2\r\n')
})
