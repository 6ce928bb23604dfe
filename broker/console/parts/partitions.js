// The columns that describe a partition.

import { h } from '../base/dom.js'
import { byteRate, bytes, plain, plural } from '../base/format.js'
import { link } from '../base/link.js'
import { badge, gauge } from './labels.js'
import { largest } from './table.js'

/** @import { Partition } from '../replies.js' */

/**
 * @param {Partition[]} rows
 * @returns {import('./table.js').Column<Partition>[]}
 */
export function partitionColumns(rows) {
  const hottest = largest(rows, (row) => row.log?.rate)
  return [
    {
      title: 'Partition',
      text: ({ topic, partition }) => h('a', { href: link('records', { topic, partition }) }, plain(partition)),
    },
    { title: 'Leader', text: ({ leader }) => (leader === null ? badge('none', 'bad') : plain(leader)) },
    {
      title: 'Replicas',
      text: ({ replicas, isr }) =>
        replicas.map((id) => (isr.includes(id) ? badge(`${id}`) : badge(`${id}: not in sync`, 'warn'))),
    },
    { title: 'Start', figure: ({ log }) => plain(log?.start) },
    { title: 'End', figure: ({ log }) => plain(log?.end) },
    { title: 'Size', figure: ({ log }) => bytes(log?.bytes) },
    { title: 'Written', figure: ({ log }) => gauge(byteRate(log?.rate), log?.rate, hottest) },
  ]
}

/** @param {number} elsewhere */
export function elsewhereNote(elsewhere) {
  const note = `The figures leave out ${plural(elsewhere, 'partition')} of which this process has no running replica.`
  return elsewhere > 0 && h('p', { class: 'faint' }, note)
}
