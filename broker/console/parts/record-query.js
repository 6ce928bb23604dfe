// The form that says which records to show.

import { h } from '../base/dom.js'
import { localTime } from '../base/format.js'
import { amended, followLink, param } from '../base/link.js'
import { labelled, select } from './controls.js'

const STARTS = { newest: 'Newest', oldest: 'Oldest', offset: 'From offset', time: 'From time' }
/** The parameters that say where in the topic a page is. */
export const NOWHERE = { from: null, until: null, offset: null }

/** @param {AbortSignal} signal */
export function recordQuery(signal) {
  const partition = h('input', { type: 'number', min: 0, placeholder: 'all' })
  const start = select(STARTS)
  const offset = h('input', { type: 'number', min: 0, required: true, 'aria-label': 'Offset' })
  const time = h('input', { type: 'datetime-local', step: 'any', required: true, 'aria-label': 'Time' })
  const search = h('input', { type: 'search', placeholder: 'Key, value or header contains', 'aria-label': 'Contains' })
  const form = h(
    'form',
    { class: 'controls', 'aria-label': 'Which records' },
    [labelled('Partition', partition), labelled('Start', start), offset, time, search],
    h('button', {}, 'Show'),
  )

  const reveal = () => {
    offset.hidden = offset.disabled = start.value !== 'offset'
    time.hidden = time.disabled = start.value !== 'time'
  }
  start.onchange = () => {
    reveal()
    if (offset.hidden && time.hidden) form.requestSubmit()
  }
  form.onsubmit = (event) => {
    event.preventDefault()
    const starts = { oldest: 'start', offset: offset.valueAsNumber, time: `@${new Date(time.value).getTime()}` }
    const from = new Map(Object.entries(starts)).get(start.value)
    const wanted = { partition: partition.value ? partition.valueAsNumber : null, search: search.value || null }
    const tail = from === undefined ? param('tail') : null
    const target = amended({ ...NOWHERE, ...wanted, from, tail })
    // The same question may have a new answer.
    if (target === amended({})) dispatchEvent(new HashChangeEvent('hashchange'))
    else location.assign(target)
  }
  followLink(signal, () => {
    const from = param('offset') ?? param('from') ?? ''
    partition.value = param('partition') ?? ''
    search.value = param('search') ?? ''
    if (/^\d+$/.test(from)) [start.value, offset.value] = ['offset', from]
    else if (/^@\d+$/.test(from)) [start.value, time.value] = ['time', localTime(Number(from.slice(1)))]
    else if (from === 'start') start.value = 'oldest'
    else if (from === '') start.value = 'newest'
    time.value ||= localTime(Date.now() - 900_000).slice(0, 16)
    reveal()
  })
  return form
}
