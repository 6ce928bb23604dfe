// The list of topics.

import { get } from '../base/api.js'
import { h } from '../base/dom.js'
import { byteRate, bytes, count } from '../base/format.js'
import { link, param, params } from '../base/link.js'
import { searchBox, toggle } from '../parts/controls.js'
import { badge, gauge, heading, health, nameLink } from '../parts/labels.js'
import { empty, live } from '../parts/notices.js'
import { elsewhereNote } from '../parts/partitions.js'
import { largest, pagedTable } from '../parts/table.js'

/** @import { Topic } from '../replies.js' */

/** @param {AbortSignal} signal */
export function topics(signal) {
  const load = async (/** @type {AbortSignal} */ signal) => {
    const listing = await get('topics', params(), signal)
    if (!listing.total) return param('search') ? empty('No topic matches') : noTopics()
    const elsewhere = listing.rows.reduce((sum, topic) => sum + topic.elsewhere, 0)
    return [pagedTable(columns(listing.rows), listing), elsewhereNote(elsewhere)]
  }
  return [
    heading('Topics', toggle(signal, 'Internal', 'internal'), searchBox(signal, 'Find a topic')),
    live(signal, load),
  ]
}

export function noTopics() {
  return empty('No topics yet', 'Produce to one, or run ', h('code', {}, 'klamm topic create NAME'), '.')
}

/**
 * @param {Topic[]} rows
 * @returns {import('../parts/table.js').Column<Topic>[]}
 */
function columns(rows) {
  const hottest = largest(rows, (topic) => topic.rate)
  return [
    { title: 'Topic', sort: 'name', text: (it) => [nameLink('topic', it.name), ' ', it.internal && badge('internal')] },
    { title: 'Health', text: health },
    {
      title: 'Partitions',
      sort: 'partitions',
      figure: (it) => h('a', { href: link('partitions', { topic: it.name }) }, count(it.partitions)),
    },
    { title: 'Replicas', figure: (it) => count(it.replicas) },
    { title: 'Offsets', sort: 'offsets', figure: (it) => count(it.offsets) },
    { title: 'Size', sort: 'bytes', figure: (it) => bytes(it.bytes) },
    { title: 'Written', sort: 'rate', figure: (it) => gauge(byteRate(it.rate), it.rate, hottest) },
  ]
}
