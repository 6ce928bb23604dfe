import assert from 'node:assert/strict'
import { test } from 'node:test'
import { columns, eventually, field, follow, shows, tile, visit } from '../browser.js'
import { klammForSuite } from '../klamm.js'

export default () => {
  const klamm = klammForSuite('--topic alpha:2 --topic beta:120:1:retention.ms=60000000 --topic gamma', () =>
    klamm.send('gamma', [{ value: 'a' }, { value: 'b' }]),
  )

  test('sorts and searches, and the link brings both back', async (t) => {
    const page = await visit(t, klamm, '#topics')
    await eventually(columns(page, 0, 2, 4), ['alpha | 2 | 0', 'beta | 120 | 0', 'gamma | 1 | 2'])
    await follow(page, 'Partitions')
    await eventually(columns(page, 0), ['beta', 'alpha', 'gamma'])
    await field(page, 'Find a topic').pressSequentially('MM')
    await eventually(columns(page, 0), ['gamma'])

    const shared = await visit(t, klamm, new URL(page.url()).hash)
    await eventually(columns(shared, 0), ['gamma'])
    assert.equal(await field(shared, 'Find a topic').inputValue(), 'MM')
    assert.equal(await shared.locator('th[aria-sort]').innerText(), 'Partitions')
    await field(shared, 'Find a topic').fill('delta')
    await shows(shared.locator('.empty strong'), 'No topic matches')
  })

  test('asks nothing more while an answer is due, and then only for what was typed last', async (t) => {
    const page = await visit(t, klamm, '#cluster')
    const searches = []
    let release
    const released = new Promise((resolve) => (release = resolve))
    await page.route('**/api/topics*', async (route) => {
      searches.push(new URL(route.request().url()).searchParams.get('search'))
      await released
      await route.continue()
    })
    await follow(page, 'Topics')
    await eventually(() => searches, [null])
    await field(page, 'Find a topic').pressSequentially('gamma')
    release()
    await eventually(columns(page, 0), ['gamma'])
    assert.deepEqual([...new Set(searches)], [null, 'gamma'])
    await page.unrouteAll({ behavior: 'ignoreErrors' })
  })

  test('keeps the focus through a refresh, and opens a topic from the keyboard', async (t) => {
    const page = await visit(t, klamm, '#topics')
    await page.getByRole('link', { name: 'alpha' }).focus()
    await klamm.send('alpha', [{ value: 'a' }])
    await eventually(async () => (await columns(page, 4)())[0], '1')
    await page.keyboard.press('Enter')
    await eventually(columns(page, 4), ['a'])
  })

  test('pages through partitions, and lists settings', async (t) => {
    const page = await visit(t, klamm, '#partitions?topic=beta')
    await shows(tile(page, 'Partitions'), '120')
    await follow(page, 'Last')
    await eventually(
      columns(page, 0),
      Array.from({ length: 20 }, (_, index) => `${100 + index}`),
    )
    await follow(page, 'Previous')
    await shows(page.locator('.pager span'), '51 to 100 of 120')
    await follow(page, 'Settings')
    await eventually(async () => (await columns(page, 0, 1, 2)())[0], 'retention.ms | 60000000 | this topic')
  })
}
