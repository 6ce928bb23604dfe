import assert from 'node:assert/strict'
import { test } from 'node:test'
import { columns, eventually, follow, region, shows, tile, visit } from '../browser.js'
import { klammForTest } from '../klamm.js'

export default () => {
  test('shows nodes and the quorum, then a stopped node, then a lost quorum', async (t) => {
    const klamm = await klammForTest(t, '--brokers 3 --topic orders:6:3 --set broker.session.timeout.ms=20000')
    const page = await visit(t, klamm)
    const brokers = columns(region(page, 'Brokers'), 1, 4, 5)
    await eventually(brokers, ['active | 2 | 6', 'active | 2 | 6', 'active | 2 | 6'])
    const roles = async () => (await columns(region(page, 'Quorum'), 1)()).sort()
    await eventually(roles, ['follower', 'follower', 'leader'])
    await shows(tile(page, 'Replicas'), 'in sync')

    await klamm.post('faults/stop', { node: 1 })
    await shows(tile(page, 'Active brokers'), '2 of 3')
    await shows(tile(page, 'Replicas'), '6 under-replicated')
    await page.goto(`${klamm.url}#partitions?topic=orders`)
    await eventually(async () => (await columns(page, 2)()).filter((it) => it.includes('1: not in sync')).length, 6)

    await klamm.post('faults/crash', { node: 2 })
    await follow(page, 'Cluster')
    await shows(region(page, 'Quorum'), /No controller answers/)
  })

  test('says what is missing in a new cluster, and when klamm has gone', async (t) => {
    const klamm = await klammForTest(t)
    const page = await visit(t, klamm, '#nonsense')
    await shows(page.locator('.empty strong'), 'There is no such view')
    const empties = { Topics: 'No topics yet', Groups: 'No groups yet', 'Heat map': 'No topics yet' }
    for (const [view, words] of Object.entries({ ...empties, Clients: 'No producers lately' })) {
      await follow(page, view)
      await eventually(() => page.title(), `${view} · klamm`)
      await shows(page.locator('.empty strong'), words)
    }
    for (const view of ['records', 'partitions', 'heat', 'settings']) {
      await page.goto(`${klamm.url}#${view}?topic=gone`)
      await shows(page.getByRole('alert'), 'There is no topic gone')
    }
    await page.goto(`${klamm.url}#group?name=gone`)
    await shows(page.getByRole('alert'), 'There is no consumer group gone')

    await follow(page, 'Cluster')
    await shows(tile(page, 'Active brokers'), '1 of 1')
    await klamm.stop()
    await shows(page.getByRole('alert'), /does not answer at/)
    assert.equal(await page.locator('.stale .tiles').count(), 1)
  })
}
