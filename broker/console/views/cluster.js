// The nodes, the quorum, and all advice.

import { get } from '../base/api.js'
import { h } from '../base/dom.js'
import { UNKNOWN, count, duration, plain, visible } from '../base/format.js'
import { advice } from '../parts/advice.js'
import { badge, heading, health, name, section, stateBadge, tiles } from '../parts/labels.js'
import { live } from '../parts/notices.js'
import { table } from '../parts/table.js'

/** @import { Cluster, ClusterNode } from '../replies.js' */
/** @import { Column } from '../parts/table.js' */

/** @type {Column<ClusterNode>} */
const NODE = { title: 'Node', text: ({ id }) => plain(id) }

/** @type {Column<ClusterNode>[]} */
const BROKER_COLUMNS = [
  NODE,
  { title: 'State', text: ({ broker }) => broker && stateBadge(broker.state) },
  { title: 'Address', text: ({ broker }) => broker && name(broker.addresses.join(', ')) },
  { title: 'Rack', text: ({ broker }) => (broker?.rack ? name(broker.rack) : UNKNOWN) },
  { title: 'Leads', figure: ({ leads }) => count(leads) },
  { title: 'Replicas', figure: ({ replicas }) => count(replicas) },
]

/** @type {Column<ClusterNode>[]} */
const QUORUM_COLUMNS = [
  NODE,
  { title: 'Role', text: ({ quorum }) => quorum && badge(quorum.role, quorum.role === 'leader' ? 'good' : 'plain') },
  { title: 'Entries behind', figure: ({ quorum }) => count(quorum?.lag) },
  {
    title: 'Last heard',
    figure: ({ quorum }) => (quorum?.heard_ago_ms == null ? 'never' : `${duration(quorum.heard_ago_ms)} ago`),
  },
]

/** @param {AbortSignal} signal */
export function cluster(signal) {
  const load = async (/** @type {AbortSignal} */ signal) => {
    const [cluster, advised] = await Promise.all([get('cluster', {}, signal), advice(signal)])
    const brokers = cluster.nodes.filter(({ broker }) => broker)
    const active = brokers.filter(({ broker }) => broker?.state === 'active')
    const local = cluster.nodes.flatMap(({ id, local }) => (local ? `node ${id}` : [])).join(', ')
    return [
      tiles({
        'Active brokers': `${active.length} of ${brokers.length}`,
        Controller: cluster.quorum ? `node ${cluster.quorum.leader}` : badge('unknown', 'bad'),
        Topics: count(cluster.topics),
        Partitions: count(cluster.partitions),
        Replicas: health(cluster),
      }),
      advised,
      section('Brokers', table(BROKER_COLUMNS, brokers)),
      section('Quorum', quorum(cluster)),
      h(
        'p',
        { class: 'faint' },
        `klamm ${cluster.version}, cluster ${visible(cluster.id)}. This process runs ${local}.`,
      ),
    ]
  }
  return [heading('Cluster'), live(signal, load)]
}

/** @param {Cluster} cluster */
function quorum({ quorum, quorum_error, nodes }) {
  if (!quorum) return h('p', { class: 'failure' }, quorum_error)
  return [
    table(
      QUORUM_COLUMNS,
      nodes.filter((node) => node.quorum),
    ),
    h('p', { class: 'faint' }, `Epoch ${plain(quorum.epoch)}, with ${count(quorum.high_watermark)} entries committed.`),
  ]
}
