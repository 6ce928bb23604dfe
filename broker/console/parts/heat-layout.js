// Where the heat map's cells go.

/** @import { Heat } from '../replies.js' */

/** Up to so many topics each begin a row. */
const MAX_BANDS = 40
const [MIN_CELL_PX, MAX_CELL_PX] = [6, 36]
const MIN_NUMBERED_PX = 28
const COLUMN_COUNTS = [10, 20, 25, 50, 100]
const WANTED_ROWS = 24

/**
 * @typedef {{label: string, first: number, length: number}} Row `first` and `length` count cells.
 * @typedef {{rows: Row[], left: number, side: number}} Layout Cells are `side` pixels square, and begin at `left`.
 */

/**
 * @param {Heat} heat
 * @param {number} width
 * @returns {Layout}
 */
export function layOut({ cells, per_cell }, width) {
  const left = Math.min(160, Math.round(width / 4))
  const room = width - left
  const fitting = COLUMN_COUNTS.filter((columns, index) => index === 0 || room / columns >= MIN_CELL_PX)
  const isEnough = (/** @type {number} */ columns) =>
    room / columns <= MAX_CELL_PX + 6 && columns * WANTED_ROWS >= cells.length
  const columns = fitting.find(isEnough) ?? Math.max(...fitting)
  const side = Math.min(MAX_CELL_PX, Math.floor(room / columns))
  const topics = new Set(cells.map(({ first: [topic] }) => topic))
  const isBanded = per_cell === 1 && topics.size <= MAX_BANDS
  /** @type {Row[]} */
  const rows = []
  cells.forEach(({ first: [topic, partition] }, index) => {
    const row = rows.at(-1)
    if (row && row.length < columns && !(isBanded && partition === 0)) {
      row.length += 1
    } else {
      const goesOn = row && partition > 0 && (isBanded || topics.size === 1)
      const number = partition > 0 && !(goesOn && isNumbered(per_cell, side, partition)) ? partition : ''
      rows.push({ label: `${goesOn ? '' : topic} ${number}`.trim(), first: index, length: 1 })
    }
  })
  return { rows, left, side }
}

/**
 * Whether a cell is one partition, and has room for its number.
 * @param {number} perCell
 * @param {number} side
 * @param {number} partition
 */
export function isNumbered(perCell, side, partition) {
  return perCell === 1 && side >= MIN_NUMBERED_PX && partition < 10_000
}

/**
 * The cell at a point, if any.
 * @param {Layout} layout
 * @param {number} x
 * @param {number} y
 */
export function cellAt({ rows, left, side }, x, y) {
  const [row, column] = [rows[Math.floor(y / side)], Math.floor((x - left) / side)]
  return row && column >= 0 && column < row.length ? row.first + column : null
}

/**
 * The cell that a key leads to from `cell`, if it is a key that moves.
 * @param {Layout} layout
 * @param {number} cell
 * @param {string} key
 */
export function cellAfter({ rows }, cell, key) {
  const last = rows.reduce((sum, row) => sum + row.length, -1)
  const index = rows.findLastIndex((row) => row.first <= cell)
  const column = cell - (rows[index]?.first ?? 0)
  const within = (/** @type {Row | undefined} */ row) => (row ? row.first + Math.min(column, row.length - 1) : cell)
  const moves = new Map([
    ['ArrowLeft', Math.max(cell - 1, 0)],
    ['ArrowRight', Math.min(cell + 1, last)],
    ['ArrowUp', within(rows[index - 1])],
    ['ArrowDown', within(rows[index + 1])],
    ['Home', 0],
    ['End', last],
  ])
  return moves.get(key)
}
