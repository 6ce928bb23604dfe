// Draws the heat map.

import { isNumbered } from './heat-layout.js'

/** @import { Cell, Heat } from '../replies.js' */

/** The style sheet has `--heat-0` for nothing, and one more colour for each of these. */
export const SHADES = 6
const LINE_PX = 16

export const unwell = (/** @type {Cell} */ cell) => cell.under_replicated + cell.offline

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Heat} heat
 * @param {import('./heat-layout.js').Layout} layout
 * @param {[number, number] | null} marked The first and the last cell.
 */
export function paint(canvas, { cells, per_cell }, { rows, left, side }, marked) {
  const height = rows.length * side
  canvas.style.height = `${height}px`
  canvas.width = canvas.clientWidth * devicePixelRatio
  canvas.height = height * devicePixelRatio
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'))
  pen.scale(devicePixelRatio, devicePixelRatio)
  const style = getComputedStyle(canvas)
  const colour = (/** @type {string} */ name) => style.getPropertyValue(`--${name}`)
  const shades = Array.from({ length: SHADES + 1 }, (_, shade) => colour(`heat-${shade}`))
  const top = Math.max(...cells.map((cell) => cell.max))
  const inner = side - (side < 14 ? 1 : 3)
  pen.font = `12px ${style.fontFamily}`
  pen.textBaseline = 'middle'

  /** @type {(cell: Cell, x: number, y: number, isMarked: boolean) => void} */
  const paintCell = (cell, x, y, isMarked) => {
    // The root keeps lukewarm partitions apart beside a hot one.
    const shade = cell.max > 0 ? Math.ceil(Math.sqrt(cell.max / top) * SHADES) : 0
    const isUnknown = cell.elsewhere === per_cell
    const outline = isMarked ? 'text' : unwell(cell) ? 'bad' : isUnknown && 'line'
    pen.beginPath()
    pen.roundRect(x, y, inner, inner, side / 9)
    pen.fillStyle = shades[shade] ?? ''
    if (!isUnknown) pen.fill()
    if (outline) {
      pen.strokeStyle = colour(outline)
      pen.lineWidth = 2
      pen.strokeRect(x + 1, y + 1, inner - 2, inner - 2)
    }
    if (isNumbered(per_cell, side, cell.first[1])) {
      pen.fillStyle = colour(shade > SHADES * (2 / 3) ? 'card' : 'text')
      pen.textAlign = 'center'
      pen.fillText(`${cell.first[1]}`, x + inner / 2, y + inner / 2 + 1, inner - 4)
    }
  }

  rows.forEach(({ label, first, length }, line) => {
    if (line % Math.ceil(LINE_PX / side) === 0) {
      pen.fillStyle = colour('faint')
      pen.textAlign = 'right'
      pen.fillText(shorten(pen, label, left - 10), left - 10, line * side + Math.max(inner / 2, 6))
    }
    cells.slice(first, first + length).forEach((cell, column) => {
      const isMarked = marked !== null && marked[0] <= first + column && first + column <= marked[1]
      paintCell(cell, left + column * side, line * side, isMarked)
    })
  })
}

/**
 * Keeps the end, which holds the partition.
 * @param {CanvasRenderingContext2D} pen
 * @param {string} text
 * @param {number} width
 */
function shorten(pen, text, width) {
  while (text.length > 2 && pen.measureText(text).width > width) text = `…${text.slice(2)}`
  return text
}
