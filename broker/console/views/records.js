// A topic's records: a page of them, one by itself, or the newest as they come.

import { get } from '../base/api.js'
import { h, patch } from '../base/dom.js'
import { plural } from '../base/format.js'
import { amended, param, params } from '../base/link.js'
import { toggle } from '../parts/controls.js'
import { topicHeading } from '../parts/labels.js'
import { empty, polled } from '../parts/notices.js'
import { produceForm } from '../parts/produce.js'
import { NOWHERE, recordQuery } from '../parts/record-query.js'
import { recordRow, recordTitles } from '../parts/record.js'
import { stepLink } from '../parts/table.js'

/** @import { RecordPage } from '../replies.js' */

const TAIL_MS = 1000
const MAX_TAIL_ROWS = 300
const SEARCH_ON = 'The next page searches on.'

/** @param {AbortSignal} signal */
export function records(signal) {
  const topic = param('topic') ?? ''
  const [rows, below] = [h('div'), h('div')]
  const card = h('div', { class: 'card records', hidden: true }, recordTitles(), rows)

  /** @param {AbortSignal} signal */
  const showPage = async (signal) => {
    const offset = param('offset')
    const alone = offset === null ? {} : { from: offset, until: null, limit: 1 }
    const page = await get('records', { ...params(), ...alone }, signal)
    const wanted = page.records.filter((record) => offset === null || String(record.offset) === offset)
    rows.replaceChildren(...wanted.map((record) => recordRow(topic, record, offset !== null)).reverse())
    card.hidden = !wanted.length
    patch(below, [card.hidden && nothing(page), pager(page, wanted.length)])
    return false
  }

  const beginTail = () => {
    /** @type {string | null} */
    let from = null
    return async (/** @type {AbortSignal} */ signal) => {
      const page = await get('records', { ...params(), from, until: 'end' }, signal)
      if (from === null) rows.replaceChildren()
      else if (page.has_older) rows.prepend(h('p', { class: 'gap' }, 'More came in between than the tail shows.'))
      rows.prepend(...page.records.map((record) => recordRow(topic, record, false)).reverse())
      // A record that is being read stays.
      for (const old of [...rows.children].slice(MAX_TAIL_ROWS)) if (!old.hasAttribute('open')) old.remove()
      from = page.after
      card.hidden = !rows.children.length
      patch(below, card.hidden && empty('Waiting for records'))
    }
  }

  const isTail = () => param('tail') === 'true' && param('offset') === null
  const begin = () => (isTail() ? beginTail() : showPage)
  const { element, restart } = polled(signal, TAIL_MS, begin, h('div', { class: 'paged' }, card, below))
  const form = produceForm(topic, () => isTail() || restart())
  const opener = h('button', { type: 'button', class: 'primary', 'aria-expanded': 'false' }, 'Produce')
  form.hidden = true
  opener.onclick = () => {
    form.hidden = !form.hidden
    opener.ariaExpanded = String(!form.hidden)
    form.querySelector('input')?.focus()
  }
  const options = [toggle(signal, 'Committed only', 'committed'), toggle(signal, 'Live tail', 'tail', NOWHERE), opener]
  const toolbar = h('div', { class: 'toolbar' }, recordQuery(signal), h('div', { class: 'controls' }, options))
  return [topicHeading(topic), toolbar, form, element]
}

/**
 * Whether there is more in the direction in which the page was read.
 * @param {RecordPage} page
 */
function goesOn({ has_older, has_newer }) {
  return param('from') === null ? has_older : has_newer
}

/** @param {RecordPage} page */
function nothing(page) {
  if (param('offset') !== null) {
    return empty('No record has this offset', "It is yet to be written, was deleted, or is a transaction's marker.")
  }
  const hasMore = goesOn(page)
  if (param('search')) return empty(hasMore ? 'No match so far' : 'No record matches', hasMore && SEARCH_ON)
  if (page.has_older || page.has_newer) return empty('No records here')
  return empty('No records yet', 'Press Produce to write one, or turn on the live tail to wait for them.')
}

/**
 * @param {RecordPage} page
 * @param {number} shown
 */
function pager(page, shown) {
  const { before, after, has_older, has_newer } = page
  const rest = param('search') && goesOn(page) ? `. ${SEARCH_ON}` : ''
  if (!shown && !has_older && !has_newer) return null
  return h(
    'nav',
    { class: 'pager', 'aria-label': 'Pages' },
    h('span', {}, shown > 0 && `${plural(shown, 'record')}${shown > 1 ? ', newest first' : ''}${rest}`),
    stepLink('Newest', has_newer && amended(NOWHERE)),
    stepLink('Newer', has_newer && amended({ ...NOWHERE, from: after })),
    stepLink('Older', has_older && amended({ ...NOWHERE, until: before })),
    stepLink('Oldest', has_older && amended({ ...NOWHERE, from: 'start' })),
  )
}
