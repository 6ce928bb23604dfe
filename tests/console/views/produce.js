import assert from 'node:assert/strict'
import { test } from 'node:test'
import { columns, eventually, field, follow, press, region, shows, visit } from '../browser.js'
import { klammForSuite } from '../klamm.js'

export default () => {
  const klamm = klammForSuite('--topic inbox:3 --topic keyed:97 --topic table:1:1:cleanup.policy=compact')
  const outcome = (page) => page.locator('.produce [role=status]')

  test('writes text, headers, hex and null', async (t) => {
    const page = await visit(t, klamm, '#records?topic=inbox')
    await press(page, 'Produce')
    await page.keyboard.type('schlüssel')
    await field(page, 'Value').fill('{"n": 9007199254740993}')
    await field(page, 'Headers').fill('url=http://a/?b=c\n\ntype: order\n')
    await field(page, 'To partition').fill('2')
    await press(page, 'Send')
    await shows(outcome(page), 'Written to partition 2 at offset 0')
    await eventually(columns(page, 0, 3, 4), ['2 | schlüssel | {"n": 9007199254740993}'])

    await field(page, 'Key').fill('')
    await field(page, 'Value as').selectOption('hex')
    await field(page, 'Value').fill('0xCA, 0xFE\n00ff')
    await field(page, 'Value').press('Control+Enter')
    await shows(outcome(page), 'Written to partition 2 at offset 1')
    await field(page, 'Value as').selectOption('null')
    await press(page, 'Send')
    await eventually(async () => (await columns(page, 3, 4)()).slice(0, 2), ['null | null', 'null | ca fe 00 ff'])

    await follow(page, 'partition 2 at offset 2')
    await eventually(
      () => region(page, 'Headers').locator('td').allInnerTexts(),
      ['url', 'http://a/?b=c', 'type', 'order'],
    )
  })

  test('sends a key where another client sends it', async (t) => {
    const [{ partition }] = await klamm.send('keyed', [{ key: 'customer-7', value: 'theirs' }])
    const page = await visit(t, klamm, '#records?topic=keyed')
    await press(page, 'Produce')
    await field(page, 'Key').fill('customer-7')
    await press(page, 'Send')
    await shows(outcome(page), `Written to partition ${partition} at offset 1`)
  })

  test('names what is wrong, keeps what was typed, and writes nothing', async (t) => {
    const page = await visit(t, klamm, '#records?topic=table')
    await press(page, 'Produce')
    await field(page, 'Value').fill('abc')
    await press(page, 'Send')
    await shows(outcome(page), /key.*INVALID_RECORD/s)
    await field(page, 'Key').fill('k')
    await field(page, 'To partition').fill('1')
    await press(page, 'Send')
    await shows(outcome(page), 'Topic table has no partition 1')
    await field(page, 'Headers').fill('a=b\nc')
    await press(page, 'Send')
    await shows(outcome(page), 'Line 2 of the headers is not name=value')
    await field(page, 'Value as').selectOption('hex')
    await press(page, 'Send')
    await shows(outcome(page), /^"abc" is not hex/)
    assert.equal((await klamm.admin.fetchTopicOffsets('table'))[0].high, '0')
  })
}
