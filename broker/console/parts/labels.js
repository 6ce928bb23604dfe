// Headings, names, badges and figures.

import { h } from '../base/dom.js'
import { count, visible } from '../base/format.js'
import { link, viewName } from '../base/link.js'

/** @import { Child } from '../base/dom.js' */

const TOPIC_TABS = { records: 'Records', partitions: 'Partitions', heat: 'Heat map', settings: 'Settings' }
const GOOD_STATES = ['active', 'Stable']
const BAD_STATES = ['fenced', 'stopped', 'Dead']

/**
 * Text that a client chose.
 * @param {string} text
 */
export function name(text) {
  return text === '' ? h('i', { class: 'faint' }, '(empty)') : h('bdi', { class: 'name' }, visible(text))
}

/**
 * @param {'topic' | 'group' | 'client'} kind
 * @param {string} text
 */
export function nameLink(kind, text) {
  return h('a', { href: kind === 'topic' ? link('records', { topic: text }) : link(kind, { name: text }) }, name(text))
}

/**
 * @param {Child} title
 * @param {Child[]} controls
 */
export function heading(title, ...controls) {
  return h('div', { class: 'heading' }, h('h1', {}, title), h('div', { class: 'controls' }, controls))
}

/** @param {string} topic */
export function topicHeading(topic) {
  const tabs = Object.entries(TOPIC_TABS).map(([view, label]) =>
    h('a', { href: link(view, { topic }), 'aria-current': view === viewName() && 'page' }, label),
  )
  return heading(name(topic), h('nav', { 'aria-label': 'Topic' }, tabs))
}

/**
 * @param {string} title
 * @param {Child[]} content
 */
export function section(title, ...content) {
  return h('section', { 'aria-label': title }, h('h2', {}, title), content)
}

/**
 * @param {string} text
 * @param {'good' | 'warn' | 'bad' | 'plain'} tone
 */
export function badge(text, tone = 'plain') {
  return h('span', { class: `badge ${tone}` }, text)
}

/**
 * That of a broker or of a group.
 * @param {string} state
 */
export function stateBadge(state) {
  if (state === 'Empty') return badge(state)
  return badge(state, GOOD_STATES.includes(state) ? 'good' : BAD_STATES.includes(state) ? 'bad' : 'warn')
}

/** @param {import('../replies.js').Health} partitions */
export function health({ under_replicated, offline }) {
  if (offline) return badge(`${count(offline)} offline`, 'bad')
  return under_replicated ? badge(`${count(under_replicated)} under-replicated`, 'warn') : badge('in sync', 'good')
}

/** @param {Record<string, Child>} figures */
export function tiles(figures) {
  const each = Object.entries(figures).map(([label, value]) => h('div', {}, h('dt', {}, label), h('dd', {}, value)))
  return h('dl', { class: 'tiles' }, each)
}

/**
 * A figure, with a bar of its share of the largest among its kind.
 * @param {string} text
 * @param {number | null | undefined} value
 * @param {number} largest
 */
export function gauge(text, value, largest) {
  return h(
    'span',
    { class: 'gauge' },
    text,
    h('meter', { value: value ?? 0, max: largest || 1, 'aria-hidden': 'true' }),
  )
}
