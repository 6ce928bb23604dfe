// The heat map's canvas, on which pointer and keys choose cells.

import { h } from '../base/dom.js'
import { cellAfter, cellAt, layOut } from './heat-layout.js'
import { paint } from './heat-paint.js'

/** @import { Heat } from '../replies.js' */

/**
 * @param {AbortSignal} signal
 * @param {(heat: Heat, cell: number | null) => void} point Told which cell is pointed at.
 * @param {(heat: Heat, first: number, last: number) => void} choose
 */
export function heatMap(signal, point, choose) {
  const label = 'Heat map. Arrows move, Shift and arrows select, Enter opens.'
  const canvas = h('canvas', { tabindex: 0, role: 'application', 'aria-label': label })
  /** @type {Heat | null} */
  let heat = null
  /** @type {number | null} */
  let cursor = null
  /** @type {number | null} Where a selection began. */
  let anchor = null

  /** @returns {[number, number] | null} */
  const marked = () =>
    cursor === null ? null : [Math.min(anchor ?? cursor, cursor), Math.max(anchor ?? cursor, cursor)]
  const layout = () => layOut(/** @type {Heat} */ (heat), canvas.clientWidth)
  const draw = () => {
    if (!heat?.cells.length || !canvas.clientWidth) return
    paint(canvas, heat, layout(), marked())
    point(heat, cursor)
  }
  /** @type {(to: number | null, from: number | null) => void} */
  const move = (to, from) => {
    if (to === cursor && from === anchor) return
    cursor = to
    anchor = from
    draw()
  }
  const finish = () => {
    const cells = marked()
    if (heat && cells) choose(heat, ...cells)
    move(cursor, null)
  }
  const under = (/** @type {PointerEvent} */ event) => cellAt(layout(), event.offsetX, event.offsetY)

  canvas.onpointerdown = (event) => event.button === 0 && move(under(event), under(event))
  canvas.onpointermove = (event) => move(under(event) ?? (anchor === null ? null : cursor), anchor)
  canvas.onpointerup = () => anchor !== null && finish()
  canvas.onpointerleave = canvas.onblur = () => move(null, null)
  canvas.onfocus = () => move(cursor ?? 0, anchor)
  canvas.onkeydown = (event) => {
    if (event.altKey || event.metaKey) return
    const to = cellAfter(layout(), cursor ?? 0, event.key)
    if (to !== undefined) {
      event.preventDefault()
      move(to, event.shiftKey ? (anchor ?? cursor) : null)
    } else if (event.key === 'Enter') {
      finish()
    }
  }
  addEventListener('resize', draw, { signal })
  matchMedia('(prefers-color-scheme: dark)').addEventListener('change', draw, { signal })

  /** @param {Heat} fresh */
  const show = (fresh) => {
    if (fresh.from !== heat?.from || fresh.until !== heat.until) {
      cursor = document.activeElement === canvas ? 0 : null
      anchor = null
    }
    heat = fresh
    draw()
  }
  return { canvas, show }
}
