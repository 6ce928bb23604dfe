import assert from 'node:assert/strict'
import { readFile } from 'node:fs/promises'
import { test } from 'node:test'
import { columns, eventually, field, follow, press, region, shows, visit } from '../browser.js'
import { klammForSuite } from '../klamm.js'

/** Noon in the browser's time zone. */
const NOON = Date.parse('2024-03-01T11:00Z')
const JSON_VALUE = '{"id":12345678901234567890,"price":1.10,"id":{ },"tags":["a,\\"{",null]}'
const BINARY = Buffer.from([0, 0xff, 0x41, 0x10])

const countDown = (first, last) => Array.from({ length: first - last + 1 }, (_, index) => `n${first - index}`)

export default () => {
  const topics = ['log:3', 'kinds', 'live:2', 'ledger', 'large'].map((topic) => `--topic ${topic}`).join(' ')
  const klamm = klammForSuite(`${topics} --set log.retention.ms=-1`, async () => {
    const numbered = (_, n) => ({ partition: n % 3, value: `n${n}`, timestamp: NOON + n * 60_000 })
    await klamm.send('log', Array.from({ length: 120 }, numbered))
    await klamm.send('kinds', [
      { key: 'json', value: JSON_VALUE, headers: { trace: 'abc', raw: BINARY } },
      { key: BINARY, value: BINARY },
      { key: '', value: null },
    ])
  })

  test('pages through all partitions in order of time', async (t) => {
    const page = await visit(t, klamm, '#records?topic=log')
    await eventually(columns(page, 4), countDown(119, 70))
    await follow(page, 'Older')
    await eventually(columns(page, 4), countDown(69, 20))
    const shared = await visit(t, klamm, new URL(page.url()).hash)
    await eventually(columns(shared, 4), countDown(69, 20))
    await follow(shared, 'Oldest')
    await eventually(columns(shared, 4), countDown(49, 0))
    await follow(shared, 'Newer')
    await eventually(columns(shared, 4), countDown(99, 50))
    await shared.goBack()
    await eventually(columns(shared, 4), countDown(49, 0))
  })

  test('starts at a local time or at an offset, and searches', async (t) => {
    const page = await visit(t, klamm, '#records?topic=log')
    await field(page, 'Start').selectOption('time')
    await field(page, 'Time').fill('2024-03-01T13:58')
    await press(page, 'Show')
    await eventually(columns(page, 2, 4), ['2024-03-01 13:59:00.000 | n119', '2024-03-01 13:58:00.000 | n118'])
    await page.reload()
    assert.equal(await field(page, 'Time').inputValue(), '2024-03-01T13:58')

    await field(page, 'Partition').fill('1')
    await field(page, 'Start').selectOption('offset')
    await field(page, 'Offset').fill('38')
    await field(page, 'Offset').press('Enter')
    await eventually(columns(page, 0, 1, 4), ['1 | 39 | n118', '1 | 38 | n115'])

    await field(page, 'Contains').fill('n7')
    await field(page, 'Start').selectOption('newest')
    await eventually(columns(page, 4), ['n79', 'n76', 'n73', 'n70', 'n7'])
    await field(page, 'Contains').fill('n777')
    await press(page, 'Show')
    await shows(page.locator('.empty strong'), 'No record matches')
    await field(page, 'Partition').fill('3')
    await press(page, 'Show')
    await shows(page.getByRole('alert'), 'Topic log has no partition 3')
  })

  test('shows JSON as it was spelled, binary as hex, and null apart from empty', async (t) => {
    const page = await visit(t, klamm, '#records?topic=kinds')
    await eventually(columns(page, 3, 4), ['(empty) | null', '00 ff 41 10 | 00 ff 41 10', `json | ${JSON_VALUE}`])
    await page.locator('summary').last().press('Enter')
    const lines = [
      '"id": 12345678901234567890,',
      '"price": 1.10,',
      '"id": {},',
      '"tags": [',
      '  "a,\\"{",',
      '  null',
      ']',
    ]
    await shows(region(page, 'Value').locator('pre'), `{\n  ${lines.join('\n  ')}\n}`)
    assert.deepEqual(await region(page, 'Headers').locator('td').allInnerTexts(), [
      'trace',
      'abc',
      'raw',
      '00 ff 41 10',
    ])
    await press(region(page, 'Value'), 'Text')
    await shows(region(page, 'Value').locator('pre'), JSON_VALUE)

    await page.goto(`${klamm.url}#records?topic=kinds&partition=0&offset=1`)
    await shows(region(page, 'Value').locator('pre'), /^000000 {2}00 ff 41 10 +\.\.A\.$/)
    const [download] = await Promise.all([page.waitForEvent('download'), press(region(page, 'Value'), 'Download')])
    assert.deepEqual(await readFile(await download.path()), BINARY)
    await page.goto(`${klamm.url}#records?topic=kinds&partition=0&offset=3`)
    await shows(page.locator('.empty strong'), 'No record has this offset')
  })

  test('cuts a large value in a list, and shows it whole by itself', async (t) => {
    await klamm.send('large', [{ value: `${'word '.repeat(20_480)}end` }])
    const page = await visit(t, klamm, '#records?topic=large')
    await page.locator('summary').click()
    await shows(region(page, 'Value').locator('.faint'), 'the first 41 KiB of 100 KiB')
    await follow(page, 'Show the whole record')
    await shows(region(page, 'Value').locator('pre'), /word end$/)
  })

  test('tails, leaves an open record open, and says when it skips', async (t) => {
    const page = await visit(t, klamm, '#records?topic=live')
    await shows(page.locator('.empty strong'), 'No records yet')
    await page.getByLabel('Live tail').check()
    await shows(page.locator('.empty strong'), 'Waiting for records')
    await klamm.send('live', [{ partition: 0, value: 'first' }])
    await page.locator('summary').click()
    await klamm.send('live', [{ partition: 1, value: 'second' }])
    await eventually(columns(page, 4), ['second', 'first'])
    assert.equal(await page.locator('.gap').count(), 0)
    await klamm.send(
      'live',
      countDown(59, 0)
        .reverse()
        .map((value) => ({ partition: 0, value })),
    )
    await eventually(columns(page, 4), [...countDown(59, 10), 'second', 'first'])
    assert.equal(await page.locator('.gap').count(), 1)
    await shows(region(page, 'Value').locator('pre'), 'first')
  })

  test('leaves out aborted records when asked to', async (t) => {
    const producer = await klamm.producer('clerk', { transactionalId: 'books' })
    for (const end of ['abort', 'commit']) {
      const transaction = await producer.transaction()
      await transaction.send({ topic: 'ledger', messages: [{ value: end }] })
      await transaction[end]()
    }
    const page = await visit(t, klamm, '#records?topic=ledger&tail=true')
    await eventually(columns(page, 1, 4), ['2 | commit', '0 | abort'])
    await page.getByLabel('Committed only').check()
    await eventually(columns(page, 1, 4), ['2 | commit'])
  })
}
