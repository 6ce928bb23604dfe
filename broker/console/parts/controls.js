// Inputs that stand for a parameter of the link. Changing one goes back to the first page.

import { h } from '../base/dom.js'
import { amended, followLink, param } from '../base/link.js'

/**
 * @param {string} label
 * @param {HTMLElement[]} controls
 */
export function labelled(label, ...controls) {
  controls[0]?.setAttribute('aria-label', label)
  return h('label', {}, h('span', {}, label), controls)
}

/** @param {Record<string, string>} options Labels by value. */
export function select(options) {
  return h(
    'select',
    {},
    Object.entries(options).map(([value, label]) => h('option', { value }, label)),
  )
}

/**
 * @param {AbortSignal} signal
 * @param {string} label
 */
export function searchBox(signal, label) {
  const input = h('input', { type: 'search', placeholder: label, 'aria-label': label, spellcheck: 'false' })
  // Replacing keeps each keystroke out of the history.
  input.oninput = () => location.replace(amended({ search: input.value || null, skip: null }))
  followLink(signal, () => {
    const search = param('search') ?? ''
    if (input.value !== search) input.value = search
  })
  return input
}

/**
 * @param {AbortSignal} signal
 * @param {string} label
 * @param {string} name
 * @param {import('../base/link.js').Params} resets What else a change does to the link.
 */
export function toggle(signal, label, name, resets = {}) {
  const input = h('input', { type: 'checkbox' })
  input.onchange = () => location.assign(amended({ [name]: input.checked ? 'true' : null, skip: null, ...resets }))
  followLink(signal, () => (input.checked = param(name) === 'true'))
  return h('label', {}, input, label)
}

/**
 * @param {AbortSignal} signal
 * @param {string} label
 * @param {string} name
 * @param {Record<string, string>} options The first is the default.
 */
export function choice(signal, label, name, options) {
  const input = select(options)
  input.onchange = () => location.assign(amended({ [name]: input.value }))
  followLink(signal, () => (input.value = param(name) ?? Object.keys(options)[0] ?? ''))
  return labelled(label, input)
}
