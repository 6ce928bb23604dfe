import { test } from 'node:test'
import { columns, eventually, field, follow, region, shows, tile, visit } from '../browser.js'
import { klammForSuite } from '../klamm.js'

export default () => {
  const klamm = klammForSuite('--topic orders:2', async () => {
    await klamm.send(
      'orders',
      Array.from({ length: 20 }, (_, n) => ({ partition: n % 2, value: `n${n}` })),
    )
    const consumer = await klamm.consumer('billing')
    await consumer.subscribe({ topic: 'orders' })
    await consumer.run({ autoCommit: false, eachMessage: async () => {} })
    await consumer.commitOffsets(['9', '7'].map((offset, partition) => ({ topic: 'orders', partition, offset })))
    await consumer.disconnect()
  })

  test('shows the lag, the worst partition first, and leads to the records that wait', async (t) => {
    const page = await visit(t, klamm, '#groups')
    await eventually(columns(page, 0, 1, 3, 4, 5), ['billing | Empty | orders | 0 | 4'])
    await field(page, 'Find a group').fill('x')
    await shows(page.locator('.empty strong'), 'No group matches')
    await field(page, 'Find a group').fill('bill')
    await follow(page, 'billing')
    await eventually(columns(region(page, 'Partitions'), 1, 3, 4, 5), ['1 | 7 | 10 | 3', '0 | 9 | 10 | 1'])
    await shows(region(page, 'Members'), /No members/)
    await follow(page, '7')
    await eventually(columns(page, 4), ['n19', 'n17', 'n15'])
  })

  test('follows a consumer that joins and catches up', async (t) => {
    const page = await visit(t, klamm, '#group?name=billing')
    await shows(tile(page, 'Lag'), '4')
    const consumer = await klamm.consumer('billing', 'biller')
    await consumer.subscribe({ topic: 'orders' })
    await consumer.run({ eachMessage: async () => {} })
    await eventually(columns(region(page, 'Members'), 1, 4, 5), ['biller | 2 | 0'])
    await shows(tile(page, 'State'), 'Stable')
  })
}
