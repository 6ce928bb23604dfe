import assert from 'node:assert/strict'
import { test } from 'node:test'
import { columns, eventually, field, follow, region, shows, visit } from '../browser.js'
import { klammForSuite } from '../klamm.js'

export default () => {
  const klamm = klammForSuite('--topic few:4 --topic wide:10000', async () => {
    await klamm.post('api/records?topic=wide', { partition: 9998, value: 'x'.repeat(100_000) })
    await klamm.send('few', [
      { partition: 2, value: 'a' },
      { partition: 2, value: 'b' },
    ])
  })
  const extent = (page) => page.locator('.heat strong')

  /** The middle of the pixels that have the hottest colour, in the page's coordinates. */
  const hottestSpot = (page) =>
    page.locator('canvas').evaluate((canvas) => {
      const { data, width } = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height)
      const colour = getComputedStyle(document.querySelector('.shade-6')).backgroundColor
      const spots = []
      for (let at = 0; at < data.length; at += 4) {
        const isHottest = data[at + 3] === 255 && `rgb(${data[at]}, ${data[at + 1]}, ${data[at + 2]})` === colour
        if (isHottest) spots.push([(at / 4) % width, Math.floor(at / 4 / width)])
      }
      const { x, y } = canvas.getBoundingClientRect()
      return [x + (spots[0][0] + spots.at(-1)[0]) / 2, y + (spots[0][1] + spots.at(-1)[1]) / 2]
    })

  test('shows one hot partition among thousands, and clicks lead to its records', async (t) => {
    const page = await visit(t, klamm, '#heat')
    await shows(extent(page), '10,004 partitions')
    await eventually(async () => (await columns(region(page, 'Hottest partitions'), 0, 1)())[0], 'wide | 9998')
    await page.mouse.move(...(await hottestSpot(page)))
    await shows(page.locator('.readout'), /^4 partitions from wide, partition 9996.*hottest is wide, partition 9998/)
    await page.mouse.click(...(await hottestSpot(page)))
    await shows(extent(page), '4 of 10,004 partitions')
    await page.mouse.click(...(await hottestSpot(page)))
    await eventually(columns(page, 0, 1), ['9998 | 0'])
  })

  test('zooms into a range from the keyboard, and the link keeps it and the measure', async (t) => {
    const page = await visit(t, klamm, '#heat')
    await shows(extent(page), '10,004 partitions')
    await field(page, 'Colour by').selectOption('offsets')
    await page.locator('canvas').focus()
    for (const key of ['Shift+ArrowRight', 'Shift+ArrowRight', 'Enter']) await page.keyboard.press(key)
    await shows(extent(page), '30 of 10,004 partitions')

    const shared = await visit(t, klamm, new URL(page.url()).hash)
    await shows(extent(shared), '30 of 10,004 partitions')
    await shared.locator('canvas').focus()
    for (const key of ['ArrowDown', 'ArrowRight', 'ArrowRight', 'ArrowUp']) await shared.keyboard.press(key)
    await shows(shared.locator('.readout'), 'few, partition 2: 2')
    await follow(shared, 'Zoom out')
    await shows(extent(shared), '10,004 partitions')
  })

  test('is drawn anew in the dark', async (t) => {
    const page = await visit(t, klamm, '#heat?topic=few&measure=bytes')
    await shows(extent(page), '4 partitions')
    const [spot, shade] = [await hottestSpot(page), page.locator('.shade-6')]
    const light = await shade.evaluate((it) => getComputedStyle(it).backgroundColor)
    await page.emulateMedia({ colorScheme: 'dark' })
    assert.notEqual(await shade.evaluate((it) => getComputedStyle(it).backgroundColor), light)
    await eventually(() => hottestSpot(page), spot)
  })
}
