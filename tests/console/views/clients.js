import assert from 'node:assert/strict'
import { test } from 'node:test'
import { columns, eventually, follow, region, shows, tile, visit } from '../browser.js'
import { klammForSuite } from '../klamm.js'

export default () => {
  const klamm = klammForSuite('--brokers 3 --topic copied:1:3 --set broker.session.timeout.ms=20000', async () => {
    const producer = await klamm.producer('hasty')
    const messages = Array.from({ length: 4 }, () => ({ value: 'x'.repeat(100) }))
    for (let sent = 0; sent < 30; sent += 1) await producer.send({ topic: 'copied', acks: 1, messages })
  })
  const chart = (page, name) => page.getByRole('figure', { name, exact: true })

  test("shows a producer's batching and its advice", async (t) => {
    const page = await visit(t, klamm)
    await shows(region(page, 'Advice'), /client hasty.*acks/s)
    await follow(page, 'Clients')
    await eventually(columns(page, 0, 3), ['hasty | 4'])
    await follow(page.locator('table'), 'hasty')
    await shows(tile(page, 'Records per batch'), '4')
    await shows(region(page, 'Advice'), /copied/)
    await shows(chart(page, 'Records per request').locator('figcaption .seen'), 'Broker 4')
    await eventually(
      () => chart(page, 'Records per request').locator('path').first().getAttribute('d'),
      /^M[\d.]+ 4\.0/,
    )
    assert.equal(await chart(page, 'Free buffer').count(), 0)
    await shows(page.locator('main'), /pushes no telemetry/)

    await page.goto(`${klamm.url}#client?name=nobody`)
    await shows(page.locator('.empty strong'), 'This client has not produced lately')
  })

  test('charts what a client reports beside what the broker sees', async (t) => {
    const page = await visit(t, klamm)
    // KafkaJS pushes no telemetry, so this is added to the real reply.
    const reported = [30_000, 0].map((ago_ms) => ({
      ago_ms,
      'buffer-available-bytes': 1024 + (ago_ms / 30_000) * 1024,
    }))
    await page.route('**/api/clients/history?*', async (route) => {
      await route.fulfill({ json: { ...(await (await route.fetch()).json()), reported } })
    })
    await page.goto(`${klamm.url}#client?name=hasty`)
    await shows(chart(page, 'Free buffer').locator('.axis').first(), 'up to 2 KiB')
    assert.equal(await chart(page, 'Free buffer').locator('path').first().getAttribute('d'), 'M150.0 4.0L300.0 42.0')
    await page.unrouteAll({ behavior: 'ignoreErrors' })
  })
}
