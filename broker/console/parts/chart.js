// A line chart of the recent past.

import { h, svg } from '../base/dom.js'
import { duration } from '../base/format.js'

/**
 * @typedef {object} Line
 * @property {'seen' | 'reported'} source
 * @property {number | undefined} now
 * @property {{agoMs: number, value: number | undefined}[]} points Oldest first.
 */

const [WIDTH, HEIGHT, MARGIN] = [300, 80, 4]
const SOURCES = { seen: 'Broker', reported: 'Client' }

/**
 * @param {string} title
 * @param {import('../base/format.js').Format} format
 * @param {Line[]} lines
 * @param {number} spanMs
 */
export function chart(title, format, lines, spanMs) {
  const top = Math.max(0, ...lines.flatMap(({ points }) => points.map(({ value }) => value ?? 0)))
  const paths = lines.flatMap(({ source, points }) => {
    const places = points.flatMap(({ agoMs, value }) => {
      if (value === undefined) return []
      const [x, y] = [WIDTH * (1 - agoMs / spanMs), HEIGHT - (HEIGHT - MARGIN) * (value / (top || 1))]
      return `${x.toFixed(1)} ${y.toFixed(1)}`
    })
    // With round caps, a stroke of no length is a dot.
    const [line, dot] = places.length ? [`M${places.join('L')}`, `M${places.at(-1)}h0`] : ['', '']
    return [svg('path', { class: source, d: line }), svg('path', { class: `${source} dot`, d: dot })]
  })
  const keys = lines.map(({ source, now }) =>
    h('span', { class: source }, `${SOURCES[source]} `, h('b', {}, format(now))),
  )
  const plot = { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: 'none', 'aria-hidden': 'true' }
  return h(
    'figure',
    { class: 'card chart', 'aria-label': title },
    h('figcaption', {}, h('strong', {}, title), h('div', {}, keys)),
    h('div', { class: 'axis' }, `up to ${format(top)}`),
    svg('svg', plot, paths),
    h('div', { class: 'axis' }, h('span', {}, `${duration(spanMs)} ago`), h('span', {}, 'now')),
  )
}
