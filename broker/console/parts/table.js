// Tables, whose order and page are in the link.

import { h } from '../base/dom.js'
import { count } from '../base/format.js'
import { amended, param } from '../base/link.js'

/** @import { Child } from '../base/dom.js' */
/** @import { Listing } from '../replies.js' */

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => Child} [text] Either this, or
 * @property {(row: Row) => Child} [figure] this, which is set to the right.
 * @property {string} [sort] The link's `sort` that orders by it. The first column that has one is the default.
 */

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 */
export function table(columns, rows) {
  const order = param('sort') ?? columns.find((column) => column.sort)?.sort
  const heads = columns.map(({ title, figure, sort }) => {
    const direction = sort && sort === order && (figure ? 'descending' : 'ascending')
    const label = sort ? h('a', { href: amended({ sort, skip: null }) }, title) : title
    return h('th', { scope: 'col', class: figure && 'figure', 'aria-sort': direction }, label)
  })
  /** @param {Row} row */
  const cells = (row) =>
    columns.map(({ text, figure }) => h('td', { class: figure && 'figure' }, (figure ?? text)?.(row)))
  const body = rows.map((row) => h('tr', {}, cells(row)))
  return h('div', { class: 'card' }, h('table', {}, h('thead', {}, h('tr', {}, heads)), h('tbody', {}, body)))
}

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Listing<Row>} listing
 * @param {string} skipParam
 */
export function pagedTable(columns, { total, skip, limit, rows }, skipParam = 'skip') {
  /** @type {(label: string, to: number, exists: boolean) => Child} */
  const step = (label, to, exists) => stepLink(label, exists && amended({ [skipParam]: to > 0 ? to : null }))
  const [hasPrevious, hasNext] = [skip > 0, skip + limit < total]
  const pager = h(
    'nav',
    { class: 'pager', 'aria-label': 'Pages' },
    h('span', {}, `${count(skip + 1)} to ${count(skip + rows.length)} of ${count(total)}`),
    step('First', 0, hasPrevious),
    step('Previous', skip - limit, hasPrevious),
    step('Next', skip + limit, hasNext),
    step('Last', Math.floor((total - 1) / limit) * limit, hasNext),
  )
  return h('div', { class: 'paged' }, table(columns, rows), total > rows.length && pager)
}

/**
 * @param {string} label
 * @param {string | false} href
 */
export function stepLink(label, href) {
  return h('a', { class: 'button', href }, label)
}

/**
 * @template Row
 * @param {Row[]} rows
 * @param {(row: Row) => number | null | undefined} read
 */
export function largest(rows, read) {
  return rows.reduce((most, row) => Math.max(most, read(row) ?? 0), 0)
}
