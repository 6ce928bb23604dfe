// What is shown in place of data, and the part of a view that keeps itself fresh.

import { h, patch } from '../base/dom.js'
import { visible } from '../base/format.js'
import { poll } from '../base/poll.js'

/** @import { Child } from '../base/dom.js' */

const REFRESH_MS = 2000

/**
 * @param {string} title
 * @param {Child[]} hint
 */
export function empty(title, ...hint) {
  return h('div', { class: 'empty' }, h('strong', {}, title), h('p', {}, hint))
}

/** @param {Error} error */
export function failure({ message }) {
  return h('p', { class: 'failure', role: 'alert' }, visible(message.charAt(0).toUpperCase() + message.slice(1)))
}

/**
 * Keeps `content` up to date with `poll`. It is dimmed while it belongs to an earlier link, and under a failure.
 * @param {AbortSignal} signal
 * @param {number} pauseMs
 * @param {() => (signal: AbortSignal) => Promise<boolean | void>} begin
 * @param {Child[]} content
 */
export function polled(signal, pauseMs, begin, ...content) {
  const notice = h('div', {}, h('p', { class: 'loading' }, 'Loading…'))
  const body = h('div', { class: 'stack' }, content)
  const beginBusy = () => {
    body.ariaBusy = 'true'
    return begin()
  }
  const restart = poll(signal, pauseMs, beginBusy, (error) => {
    patch(notice, error && failure(error))
    body.classList.toggle('stale', error !== null)
    body.ariaBusy = null
  })
  return { element: h('div', {}, notice, body), restart }
}

/**
 * Shows what `load` gives, anew every two seconds and whenever the link changes.
 * @param {AbortSignal} signal
 * @param {(signal: AbortSignal) => Promise<Child>} load
 * @param {Child[]} fixed Shown above it, and left for `load` to update.
 */
export function live(signal, load, ...fixed) {
  const patched = h('div', { class: 'stack' })
  return polled(signal, REFRESH_MS, () => async (signal) => patch(patched, await load(signal)), fixed, patched).element
}
