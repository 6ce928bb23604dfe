import assert from 'node:assert/strict'
import { once } from 'node:events'
import { createServer } from 'node:http'
import { test } from 'node:test'
import { OTHER_HOST, anyPage, columns, eventually, follow, region, shows, visit } from '../browser.js'
import { klammForSuite } from '../klamm.js'

const MARKUP = '"><img src=x onerror=alert(1)></script>&amp;#?/..%2f+\u202egnp.exe'
const SHOWN = MARKUP.replace('\u202e', '\\u202e')

export default () => {
  const klamm = klammForSuite('--topic notes', async () => {
    const producer = await klamm.producer(MARKUP)
    const message = { key: MARKUP, value: JSON.stringify({ [MARKUP]: MARKUP }), headers: { [MARKUP]: MARKUP } }
    await producer.send({ topic: 'notes', messages: [message] })
    const consumer = await klamm.consumer(MARKUP, MARKUP)
    await consumer.subscribe({ topic: 'notes' })
    await consumer.run({ eachMessage: async () => {} })
  })
  const assertNoMarkup = async (page) => assert.equal(await page.locator('main :is(img, script)').count(), 0)

  test('markup in a record stays text', async (t) => {
    const page = await visit(t, klamm, '#records?topic=notes')
    await eventually(columns(page, 3), [SHOWN])
    await page.locator('summary').click()
    const quoted = `"\\${SHOWN}"`
    await shows(region(page, 'Value').locator('pre'), `{\n  ${quoted}: ${quoted}\n}`)
    assert.deepEqual(await region(page, 'Headers').locator('td').allInnerTexts(), [SHOWN, SHOWN])
    await assertNoMarkup(page)
  })

  test('markup in a client id, a group name or a link stays text', async (t) => {
    const page = await visit(t, klamm, '#groups')
    await follow(page.locator('table'), SHOWN)
    await eventually(columns(region(page, 'Members'), 1), [SHOWN])
    await shows(page.locator('h1'), SHOWN)
    await assertNoMarkup(page)
    await follow(page, 'Clients')
    await follow(page.locator('table'), SHOWN)
    await page.locator('.charts').waitFor()
    await shows(page.locator('h1'), SHOWN)
    await assertNoMarkup(page)
    await page.goto(`${klamm.url}#records?${new URLSearchParams({ topic: MARKUP })}`)
    await shows(page.getByRole('alert'), `There is no topic ${SHOWN}`)
    await assertNoMarkup(page)
  })

  test('the browser itself refuses markup from a string', async (t) => {
    const page = await anyPage(t)
    await page.goto(klamm.url)
    await assert.rejects(
      page.evaluate(() => (document.body.innerHTML = '<b>')),
      /TrustedHTML/,
    )
  })

  test('a page of another origin can neither read nor write, but may link', async (t) => {
    const html = `<a href="${klamm.url}#records?topic=notes">link</a>`
    const server = createServer((_, reply) => reply.setHeader('Content-Type', 'text/html').end(html))
    await once(server.listen(0, '127.0.0.1'), 'listening')
    t.after(() => server.close().closeAllConnections())
    const page = await anyPage(t)
    await page.goto(`http://127.0.0.1:${server.address().port}/`)

    const url = `${klamm.url}api/records?topic=notes`
    const attempt = (options) => page.evaluate(([url, it]) => fetch(url, it).then((it) => it.text()), [url, options])
    const write = { method: 'POST', body: '{"value":"planted"}' }
    const asJson = { ...write, headers: { 'Content-Type': 'application/json' } }
    for (const options of [{}, { mode: 'no-cors' }, asJson, { ...write, mode: 'no-cors' }]) {
      await assert.rejects(attempt(options), /Failed to fetch/)
    }
    const posted = page.waitForResponse(url)
    await page.evaluate((action) => {
      const form = Object.assign(document.createElement('form'), { action, method: 'POST', enctype: 'text/plain' })
      form.append(Object.assign(document.createElement('input'), { name: '{"value":"', value: '"}' }))
      document.body.appendChild(form).submit()
    }, url)
    assert.equal((await posted).status(), 403)
    await page.waitForURL(url)
    assert.equal((await klamm.admin.fetchTopicOffsets('notes'))[0].high, '1')

    await page.goto(`http://127.0.0.1:${server.address().port}/`)
    await follow(page, 'link')
    await eventually(columns(page, 3), [SHOWN])
  })

  test('under another host name only metrics and health answer', async (t) => {
    const page = await anyPage(t)
    const paths = ['healthz', 'metrics', '', 'api/records?topic=notes']
    await page.goto(`http://${OTHER_HOST}:${new URL(klamm.url).port}/healthz`)
    const statuses = (paths) => Promise.all(paths.map(async (path) => (await fetch(`/${path}`)).status))
    assert.deepEqual(await page.evaluate(statuses, paths), [200, 200, 403, 403])
  })
}
