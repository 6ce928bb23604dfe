// One record: a line that opens to show all of it.

import { decode } from '../base/bytes.js'
import { h } from '../base/dom.js'
import { UNKNOWN, bytes, localTime, plain } from '../base/format.js'
import { link } from '../base/link.js'
import { inFull, inline } from './data.js'
import { table } from './table.js'

/** @import { KafkaRecord, Pair } from '../replies.js' */

const keyOf = (/** @type {Pair} */ pair) => decode(pair.key, pair.key_base64)
const valueOf = (/** @type {Pair} */ pair) => decode(pair.value, pair.value_base64)

export function recordTitles() {
  const titles = ['Partition', 'Offset', 'Time', 'Key', 'Value', 'Size'].map((title) => h('span', {}, title))
  return h('div', { class: 'record-titles', 'aria-hidden': 'true' }, titles)
}

/**
 * The link to a record by itself.
 * @param {string} topic
 * @param {{partition: number, offset: number}} record
 */
export function recordLink(topic, { partition, offset }) {
  return link('records', { topic, partition, offset })
}

/**
 * @param {string} topic
 * @param {KafkaRecord} record
 * @param {boolean} isAlone
 */
export function recordRow(topic, record, isAlone) {
  const cells = [
    plain(record.partition),
    plain(record.offset),
    localTime(record.timestamp).replace('T', ' ') || UNKNOWN,
    inline(keyOf(record)),
    inline(valueOf(record)),
    bytes(record.key_bytes + record.value_bytes),
  ]
  const row = h(
    'details',
    { class: 'record', open: isAlone },
    h(
      'summary',
      {},
      cells.map((it) => h('span', {}, it)),
    ),
  )
  row.addEventListener('toggle', () => row.append(details(topic, record, isAlone)), { once: true })
  return row
}

/**
 * @param {string} topic
 * @param {KafkaRecord} record
 * @param {boolean} isAlone
 */
function details(topic, record, isAlone) {
  const { partition, offset, timestamp, headers, cut } = record
  const file = `${topic}-${partition}-${offset}`
  /** @type {import('./table.js').Column<Pair>[]} */
  const columns = [
    { title: 'Header', text: (header) => inline(keyOf(header), Infinity) },
    { title: 'Value', text: (header) => inline(valueOf(header), Infinity) },
  ]
  const own = h('a', { href: recordLink(topic, record) }, cut ? 'Show the whole record' : 'Link to this record')
  const tooLarge = [
    'This record is too large to be shown whole. ',
    h('code', {}, 'klamm consume'),
    ' prints all of it.',
  ]
  return h(
    'div',
    { class: 'stack' },
    inFull('Key', keyOf(record), record.key_bytes, `${file}.key`),
    inFull('Value', valueOf(record), record.value_bytes, `${file}.value`),
    headers.length > 0 && h('section', { 'aria-label': 'Headers' }, table(columns, headers)),
    h('p', { class: 'faint' }, `Timestamp ${timestamp}. `, isAlone ? cut && tooLarge : own),
  )
}
