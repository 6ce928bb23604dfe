// One group: how far behind it is, where, and who holds those partitions.

import { get } from '../base/api.js'
import { h } from '../base/dom.js'
import { UNKNOWN, count, plain } from '../base/format.js'
import { link, param, params } from '../base/link.js'
import { advice } from '../parts/advice.js'
import { gauge, heading, name, nameLink, section, stateBadge, tiles } from '../parts/labels.js'
import { empty, live } from '../parts/notices.js'
import { largest, pagedTable } from '../parts/table.js'

/** @import { Member, Progress } from '../replies.js' */
/** @import { Column } from '../parts/table.js' */

/** @type {Column<Member>[]} */
const MEMBER_COLUMNS = [
  { title: 'Member', text: (member) => name(member.id) },
  { title: 'Client', text: (member) => name(member.client_id) },
  { title: 'Instance', text: ({ instance_id }) => (instance_id === null ? UNKNOWN : name(instance_id)) },
  { title: 'Host', text: (member) => member.host },
  { title: 'Partitions', figure: (member) => count(member.partitions) },
  { title: 'Lag', figure: (member) => count(member.lag) },
]

/** @param {AbortSignal} signal */
export function group(signal) {
  const groupName = param('name') ?? ''
  const load = async (/** @type {AbortSignal} */ signal) => {
    const [group, advised] = await Promise.all([get('group', params(), signal), advice(signal, 'group', groupName)])
    const { members, partitions } = group
    const noOffsets = empty('No offsets', 'The group has committed nothing, and holds no partition.')
    const noMembers = empty('No members', 'No consumer is in the group now.')
    return [
      tiles({
        Lag: count(group.lag),
        State: stateBadge(group.state),
        Members: count(members.total),
        Protocol: group.protocol,
        Coordinator: `node ${group.coordinator}`,
      }),
      advised,
      section('Partitions', partitions.total ? pagedTable(progressColumns(partitions.rows), partitions) : noOffsets),
      section('Members', members.total ? pagedTable(MEMBER_COLUMNS, members, 'skip_members') : noMembers),
      group.assignor && h('p', { class: 'faint' }, 'Partitions are assigned by ', name(group.assignor), '.'),
    ]
  }
  return [heading(name(groupName)), live(signal, load)]
}

/**
 * @param {Progress[]} rows
 * @returns {Column<Progress>[]}
 */
function progressColumns(rows) {
  const worst = largest(rows, (row) => row.lag)
  /** @param {Progress} progress */
  const next = ({ topic, partition, committed: from }) =>
    from === null
      ? UNKNOWN
      : h('a', { href: link('records', { topic, partition, from }), title: 'Its next records' }, plain(from))
  return [
    { title: 'Topic', text: (row) => nameLink('topic', row.topic) },
    { title: 'Partition', text: (row) => plain(row.partition) },
    { title: 'Member', text: ({ member }) => (member === null ? h('i', { class: 'faint' }, 'none') : name(member)) },
    { title: 'Committed', figure: next },
    { title: 'End', figure: (row) => plain(row.end) },
    { title: 'Lag', figure: (row) => gauge(count(row.lag), row.lag, worst) },
  ]
}
