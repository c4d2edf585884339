import { readFile } from 'node:fs/promises'
import { gzipSync } from 'node:zlib'
import { expect, test } from 'vitest'
import { button, expectCount, expectText } from './browser.ts'
import { letterOf, record } from './letters.ts'
import { useDashboard } from './suite.ts'

const suite = useDashboard()
const MARKUP = '<img src=x onerror=alert(1)></pre><script>alert(2)</script>'

async function openBody(body) {
  await record(suite.target, [letterOf('refunds', { body })])
  const tab = await suite.open({ search: '?letter=1' })
  const code = tab.region('Body').locator('pre')
  await code.waitFor()
  async function download() {
    const [file] = await Promise.all([
      tab.page.waitForEvent('download'),
      button(tab.drawer, 'Download the body').click(),
    ])
    return readFile(await file.path())
  }
  return { ...tab, code, download }
}

test('the page is small, holds no data, and allows nothing but its own script and style', async () => {
  await record(suite.target, [letterOf('refunds')])
  const response = await fetch(suite.target.dashboard)
  const page = await response.text()
  expect(gzipSync(page).length).toBeLessThan(35 * 1024)
  expect(page).not.toContain('refund')
  expect(page).toContain('Copyright (c) 2015-present Jason Miller')
  const policy = response.headers.get('content-security-policy')
  expect(policy).toMatch(
    /^default-src 'none'; script-src 'sha256-[^ ]+'; style-src 'sha256-[^ ]+'; connect-src 'self';/,
  )
  expect(policy).toContain("frame-ancestors 'none'")
})

test('the browser enforces the policy', async () => {
  const { page, faults } = await suite.open()
  await expect(
    page.evaluate((markup) => document.body.insertAdjacentHTML('beforeend', markup), MARKUP),
  ).rejects.toThrow(/TrustedHTML/)
  await expect.poll(() => faults).toEqual(['violated require-trusted-types-for'])
  faults.length = 0
})

test('markup in an error, a body, an id or a link stays text', async () => {
  const event = { event_id: MARKUP, key: MARKUP, topic: 'echo', payload: { message: MARKUP } }
  await suite.target.call('inject-event', JSON.stringify([event, { ...event, event_id: 'other', topic: MARKUP }]))
  await expect.poll(() => suite.target.count()).toBe(2)
  const { page, region, causes, rows, drawer, confirmation, progress } = await suite.open({
    search: `?${new URLSearchParams({ q: MARKUP, topic: 'echo' })}`,
  })

  await expectText(causes).toContain(MARKUP)
  await expectText(rows.locator('.event')).toBe(MARKUP)
  await expectText(page.getByRole('link', { name: /Remove filter Contains/ })).toContain(MARKUP)
  await rows.getByRole('link').click()
  await expectText(region('Error')).toContain(`Caused by ${MARKUP}`)
  await expectText(region('Body')).toContain(`"message": "${MARKUP}"`)
  await expectText(region('Details')).toContain(MARKUP)
  await button(drawer, 'Discard').click()
  await expectText(confirmation).toContain(MARKUP)
  await button(confirmation, 'Discard 1 letter').click()
  await expectText(progress).toContain(MARKUP)
  expect(await page.locator('#app :is(img, script)').count()).toBe(0)
})

test('a JSON body keeps its digits, escapes, key order and repeated keys', async () => {
  const body = '{"2":12345678901234567890123,"1":[1.10,1e400,{ },[]],"a":"\\u00e9\\",:{","a":null}'
  const { code, drawer } = await openBody(body)
  expect(await code.textContent()).toBe(
    '{\n  "2": 12345678901234567890123,\n  "1": [\n    1.10,\n    1e400,\n    {},\n    []\n  ],\n  "a": "\\u00e9\\",:{",\n  "a": null\n}',
  )
  await button(drawer, 'Raw').click()
  await expectText(code).toBe(body)
})

test('characters that hide or reorder text are spelled out', async () => {
  const { code } = await openBody('\ufeffpay \u202e001\u202c \u001b[2J é 😀')
  expect(await code.textContent()).toBe('\\ufeffpay \\u202e001\\u202c \\u001b[2J é 😀')
})

test.for([
  { name: 'huge', body: JSON.stringify({ items: Array.from({ length: 100_000 }, (_, id) => ({ id })) }) },
  { name: 'deep', body: `${'['.repeat(50_000)}${']'.repeat(50_000)}` },
  { name: 'unbroken', body: 'x'.repeat(1_000_000) },
])('a body that is $name shows its start, and downloads whole', async ({ body }) => {
  const { region, code, download } = await openBody(body)
  await expectText(region('Body')).toContain('This is only the start')
  expect((await code.textContent()).length).toBeLessThan(400_000)
  expect((await download()).toString()).toBe(body)
})

test('a binary body shows as hex, and downloads as its bytes', async () => {
  const bytes = Uint8Array.of(0xff, 0, 0x50, 0x4b)
  const { code, download } = await openBody(bytes)
  expect(await code.textContent()).toMatch(/^0000 {2}ff 00 50 4b +\.\.PK\n$/)
  expect(new Uint8Array(await download())).toEqual(bytes)
})

test('an empty body says so', async () => {
  const { code } = await openBody('')
  expect(await code.textContent()).toBe('The body is empty.')
})

test('a phone never scrolls sideways, however long the words', async () => {
  const long = 'W'.repeat(250)
  await record(suite.target, [letterOf('refunds', { error: new Error(long), event: { event_id: long, topic: long } })])
  const { page, region, causes, rows, drawer, confirmation } = await suite.open({
    search: `?topic=${long}`,
    viewport: { width: 340, height: 700 },
    hasTouch: true,
  })
  const overflow = (locator) => locator.evaluate((element) => element.scrollWidth - element.clientWidth)

  await expectCount(causes).toBe(1)
  await rows.getByRole('checkbox').tap()
  expect(await overflow(page.locator('html'))).toBe(0)
  await rows.getByRole('link').tap()
  await region('Details').waitFor()
  expect(await overflow(drawer.locator('.content'))).toBe(0)
  await button(drawer, 'Replay').tap()
  await button(confirmation, 'Replay 1 letter').waitFor()
  expect(await overflow(confirmation)).toBe(0)
})
