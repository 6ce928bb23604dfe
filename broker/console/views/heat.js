// The heat map of all partitions or of one topic's, and the hottest among them.

import { get } from '../base/api.js'
import { h, patch } from '../base/dom.js'
import { byteRate, bytes, count, plural } from '../base/format.js'
import { amended, link, param, params } from '../base/link.js'
import { choice, toggle } from '../parts/controls.js'
import { heatMap } from '../parts/heat-map.js'
import { SHADES, unwell } from '../parts/heat-paint.js'
import { heading, nameLink, section, topicHeading } from '../parts/labels.js'
import { empty, live } from '../parts/notices.js'
import { elsewhereNote, partitionColumns } from '../parts/partitions.js'
import { largest, stepLink, table } from '../parts/table.js'
import { noTopics } from './topics.js'

/** @import { Heat, Place } from '../replies.js' */

const MEASURES = { rate: 'Bytes written lately', bytes: 'Size', offsets: 'Offsets' }
/** @type {Record<string, import('../base/format.js').Format>} */
const FORMATS = { bytes, offsets: count }
const WHOLE = { from: null, until: null }

const format = (/** @type {number} */ value) => (FORMATS[param('measure') ?? ''] ?? byteRate)(value)

/** @param {AbortSignal} signal */
export function heat(signal) {
  const topic = param('topic')
  const [extent, readout] = [h('div', { class: 'controls' }), h('p', { class: 'readout', role: 'status' })]
  const map = heatMap(signal, (heat, cell) => patch(readout, describe(heat, cell)), open)
  const card = h('div', { class: 'card heat', hidden: true }, extent, map.canvas, readout)
  const load = async (/** @type {AbortSignal} */ signal) => {
    const heat = await get('heat', params(), signal)
    card.hidden = !heat.cells.length
    map.show(heat)
    if (!heat.total) return noTopics()
    if (card.hidden) return empty('No partitions are in this range', h('a', { href: amended(WHOLE) }, 'Show all'))
    patch(extent, legend(heat))
    return [elsewhereNote(heat.cells.reduce((sum, cell) => sum + cell.elsewhere, 0)), hottest(heat)]
  }
  const measure = choice(signal, 'Colour by', 'measure', MEASURES)
  const head =
    topic === null
      ? heading('Heat map', toggle(signal, 'Internal', 'internal', WHOLE), measure)
      : [topicHeading(topic), h('div', { class: 'controls toolbar' }, measure)]
  return [head, live(signal, load, card)]
}

/**
 * Opens a single partition's records, and zooms into more.
 * @param {Heat} heat
 * @param {number} first
 * @param {number} last
 */
function open({ cells, from, until, per_cell }, first, last) {
  const [topic, partition] = cells[first]?.first ?? []
  const range = { from: from + first * per_cell, until: Math.min(from + (last + 1) * per_cell, until) }
  location.assign(range.until - range.from === 1 ? link('records', { topic, partition }) : amended(range))
}

/** @param {Heat} heat */
function legend({ cells, total, from, until, per_cell }) {
  const isZoomed = until - from < total
  const shown = `${isZoomed ? `${count(until - from)} of ` : ''}${plural(total, 'partition')}`
  const swatches = Array.from({ length: SHADES + 1 }, (_, shade) => h('i', { class: `shade-${shade}` }))
  return [
    h('strong', {}, shown),
    h('span', { class: 'faint' }, per_cell > 1 && `Each cell shows the hottest of ${count(per_cell)}.`),
    isZoomed && stepLink('Zoom out', amended(WHOLE)),
    h('span', { class: 'legend' }, cells.some(unwell) && h('span', {}, h('i', { class: 'unwell' }), ' not in sync'), [
      '0',
      h('span', {}, swatches),
      format(largest(cells, (cell) => cell.max)),
    ]),
  ]
}

/**
 * @param {Heat} heat
 * @param {number | null} index
 */
function describe({ cells, from, until, per_cell }, index) {
  const cell = index === null ? undefined : cells[index]
  if (!cell || index === null)
    return `Click a cell to ${per_cell > 1 ? 'zoom in' : 'see its records'}, or drag over a range.`
  const place = (/** @type {Place} */ [topic, partition]) => `${topic}, partition ${partition}`
  const size = Math.min(per_cell, until - from - index * per_cell)
  const sum = cell.elsewhere === size ? 'held elsewhere' : format(cell.sum)
  if (per_cell === 1) return `${place(cell.first)}: ${sum}${unwell(cell) ? ', not in sync' : ''}`
  return [
    `${plural(size, 'partition')} from ${place(cell.first)}: ${sum}.`,
    cell.hottest && ` The hottest is ${place(cell.hottest)}: ${format(cell.max)}.`,
    unwell(cell) > 0 && ` Not in sync: ${count(unwell(cell))}.`,
  ]
}

/** @param {Heat} heat */
function hottest({ hottest }) {
  const quiet =
    (param('measure') ?? 'rate') === 'rate' ? 'Nothing has been written lately' : 'These partitions are empty'
  if (!hottest.length) return section('Hottest partitions', empty(quiet))
  return section(
    'Hottest partitions',
    table([{ title: 'Topic', text: ({ topic }) => nameLink('topic', topic) }, ...partitionColumns(hottest)], hottest),
  )
}
