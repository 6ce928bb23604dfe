// The list of consumer groups.

import { get } from '../base/api.js'
import { h } from '../base/dom.js'
import { count, visible } from '../base/format.js'
import { param, params } from '../base/link.js'
import { advice } from '../parts/advice.js'
import { searchBox } from '../parts/controls.js'
import { gauge, heading, nameLink, stateBadge } from '../parts/labels.js'
import { empty, live } from '../parts/notices.js'
import { largest, pagedTable } from '../parts/table.js'

/** @import { ListedGroup } from '../replies.js' */

/** @param {AbortSignal} signal */
export function groups(signal) {
  const load = async (/** @type {AbortSignal} */ signal) => {
    const [listing, advised] = await Promise.all([get('groups', params(), signal), advice(signal, 'group')])
    if (listing.total) return [pagedTable(columns(listing.rows), listing), advised]
    if (param('search')) return empty('No group matches')
    return empty(
      'No groups yet',
      'One appears when a consumer with a ',
      h('code', {}, 'group.id'),
      ' joins or commits.',
    )
  }
  return [heading('Groups', searchBox(signal, 'Find a group')), live(signal, load)]
}

/**
 * @param {ListedGroup[]} rows
 * @returns {import('../parts/table.js').Column<ListedGroup>[]}
 */
function columns(rows) {
  const worst = largest(rows, (group) => group.lag)
  /** @param {ListedGroup} group */
  const topics = ({ topics, more_topics, error }) => [
    error && h('span', { class: 'bad' }, visible(error)),
    topics.map((topic, index) => [index > 0 && ', ', nameLink('topic', topic)]),
    more_topics > 0 && ` and ${count(more_topics)} more`,
  ]
  return [
    { title: 'Group', text: (group) => nameLink('group', group.name) },
    { title: 'State', text: (group) => stateBadge(group.state) },
    { title: 'Protocol', text: (group) => group.protocol },
    { title: 'Topics', text: topics },
    { title: 'Members', figure: (group) => count(group.members) },
    { title: 'Lag', figure: (group) => gauge(count(group.lag), group.lag, worst) },
  ]
}
