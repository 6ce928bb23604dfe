import assert from 'node:assert/strict'
import { test } from 'node:test'
import { browser, columns, eventually, field, press } from '../browser.js'
import { klammForSuite } from '../klamm.js'

export default () => {
  // The first listener stays open for the suite's own client.
  const klamm = klammForSuite(
    '--topic inbox --user ann:secret --set listeners=PLAINTEXT://127.0.0.1:0,SASL_PLAINTEXT://127.0.0.1:0',
  )

  test('works for a browser that has a name and password', async (t) => {
    assert.equal((await fetch(klamm.url)).status, 401)
    const context = await browser.newContext()
    t.after(() => context.close())
    const page = await context.newPage()
    await page.goto(`${klamm.url.replace('//', '//ann:secret@')}#records?topic=inbox`)
    await press(page, 'Produce')
    await field(page, 'Value').fill('hello')
    await press(page, 'Send')
    await eventually(columns(page, 4), ['hello'])
  })
}
