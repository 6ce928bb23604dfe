// One topic's partitions, and its settings.

import { get } from '../base/api.js'
import { UNKNOWN, byteRate, bytes, count } from '../base/format.js'
import { param, params } from '../base/link.js'
import { advice } from '../parts/advice.js'
import { badge, health, name, tiles, topicHeading } from '../parts/labels.js'
import { live } from '../parts/notices.js'
import { elsewhereNote, partitionColumns } from '../parts/partitions.js'
import { pagedTable, table } from '../parts/table.js'

/** @type {import('../parts/table.js').Column<import('../replies.js').Setting>[]} */
const SETTING_COLUMNS = [
  { title: 'Setting', text: (setting) => setting.name },
  { title: 'Value', text: ({ value }) => (value === null ? UNKNOWN : name(value)) },
  { title: 'Source', text: ({ own }) => (own ? badge('this topic', 'good') : badge('default')) },
]

/** @param {AbortSignal} signal */
export function partitions(signal) {
  const topicName = param('topic') ?? ''
  const load = async (/** @type {AbortSignal} */ signal) => {
    const [found, advised] = await Promise.all([
      get('partitions', params(), signal),
      advice(signal, 'topic', topicName),
    ])
    const { topic, partitions } = found
    return [
      tiles({
        Partitions: count(topic.partitions),
        Offsets: count(topic.offsets),
        Size: bytes(topic.bytes),
        Written: byteRate(topic.rate),
        Replicas: health(topic),
      }),
      advised,
      pagedTable(partitionColumns(partitions.rows), partitions),
      elsewhereNote(topic.elsewhere),
    ]
  }
  return [topicHeading(topicName), live(signal, load)]
}

/** @param {AbortSignal} signal */
export function settings(signal) {
  const topic = param('topic') ?? ''
  const load = async (/** @type {AbortSignal} */ signal) =>
    table(SETTING_COLUMNS, (await get('settings', { topic }, signal)).settings)
  return [topicHeading(topic), live(signal, load)]
}
