// The broker's advice, each with its evidence and what to change.

import { get } from '../base/api.js'
import { h } from '../base/dom.js'
import { count, visible } from '../base/format.js'
import { name, nameLink, section } from './labels.js'

/** @import { Advice } from '../replies.js' */

const MAX_SHOWN = 20

/**
 * Nothing if there is none.
 * @param {AbortSignal} signal
 * @param {string} [about] Only that about this kind of thing,
 * @param {string} [subject] and of this name.
 */
export async function advice(signal, about, subject) {
  const all = (await get('advice', {}, signal)).advice
  const wanted = all.filter((it) => it.about === (about ?? it.about) && it.name === (subject ?? it.name))
  const more = wanted.length - MAX_SHOWN
  const list = section(
    'Advice',
    h('ul', { class: 'advice' }, wanted.slice(0, MAX_SHOWN).map(item)),
    more > 0 && h('p', { class: 'faint' }, `${count(more)} more are printed by `, h('code', {}, 'klamm doctor'), '.'),
  )
  return h('div', { hidden: !wanted.length }, wanted.length > 0 && list)
}

/** @param {Advice} advice */
function item({ about, name: subject, finding, evidence, change }) {
  const hasView = about === 'topic' || about === 'group' || about === 'client'
  return h(
    'li',
    {},
    h('p', { class: 'faint' }, `${about} `, hasView ? nameLink(about, subject) : name(subject)),
    h('strong', {}, finding),
    h('p', {}, visible(evidence)),
    h('p', { class: 'change' }, change),
  )
}
