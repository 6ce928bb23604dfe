// One Chromium for all tests, and pages that fail their test on any script error or request to another host.

import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { setTimeout } from 'node:timers/promises'
import { chromium } from 'playwright-core'

const PATIENCE_MS = 30_000
/** A name that the browser takes for this machine, as after DNS rebinding. */
export const OTHER_HOST = 'other.test'

export const browser = await chromium.launch({
  executablePath: execFileSync('sh', ['-c', 'command -v chromium'], { encoding: 'utf8' }).trim(),
  handleSIGTERM: false,
  args: ['--disable-gpu', '--disable-quic', '--no-proxy-server', `--host-resolver-rules=MAP ${OTHER_HOST} 127.0.0.1`],
})
const context = await browser.newContext({ timezoneId: 'Europe/Vienna', locale: 'en-GB' })
context.setDefaultTimeout(PATIENCE_MS)

/** A page that is closed after the test, and may do anything. */
export async function anyPage(t) {
  const page = await context.newPage()
  t.after(() => page.close())
  return page
}

/** The console at `link`. */
export async function visit(t, klamm, link = '') {
  const page = await anyPage(t)
  const faults = []
  page.on('pageerror', (error) => faults.push(error.stack))
  page.on('request', (request) => request.url().startsWith(klamm.url) || faults.push(request.url()))
  page.on('console', (message) => {
    const isRefusal = message.location().url.startsWith(`${klamm.url}api/`)
    if (message.type() === 'error' && !isRefusal) faults.push(message.text())
  })
  t.after(() => assert.deepEqual(faults, []))
  await page.goto(klamm.url + link)
  return page
}

/** Waits until `read` gives `expected`, or text that matches it. */
export async function eventually(read, expected) {
  const deadline = Date.now() + PATIENCE_MS
  for (;;) {
    try {
      return (expected instanceof RegExp ? assert.match : assert.deepEqual)(await read(), expected)
    } catch (error) {
      if (Date.now() > deadline) throw error
      await setTimeout(25)
    }
  }
}

export const shows = (locator, expected) => eventually(() => locator.innerText(), expected)

/** The texts in some columns of a table, or of the list of records, by row. */
export const columns =
  (scope, ...wanted) =>
  () =>
    scope
      .locator('tbody tr:not(.record *), .record summary')
      .evaluateAll(
        (rows, wanted) => rows.map((row) => wanted.map((index) => row.children[index].textContent.trim()).join(' | ')),
        wanted,
      )

export const region = (page, name) => page.getByRole('region', { name, exact: true })
export const tile = (page, name) => page.locator(`.tiles dt:text-is("${name}") + dd`)
export const follow = (scope, name) => scope.getByRole('link', { name, exact: true }).click()
export const press = (scope, name) => scope.getByRole('button', { name, exact: true }).click()
export const field = (page, name) => page.getByLabel(name, { exact: true })
