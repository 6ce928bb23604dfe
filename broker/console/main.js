// Shows the view that the link names.

import { h } from './base/dom.js'
import { link, param, viewName } from './base/link.js'
import { empty } from './parts/notices.js'
import { client } from './views/client.js'
import { clients } from './views/clients.js'
import { cluster } from './views/cluster.js'
import { group } from './views/group.js'
import { groups } from './views/groups.js'
import { heat } from './views/heat.js'
import { records } from './views/records.js'
import { partitions, settings } from './views/topic.js'
import { topics } from './views/topics.js'

/**
 * A view is built once for its subject, and follows the link's other parameters by itself until the signal ends it.
 * @typedef {(signal: AbortSignal) => import('./base/dom.js').Child} View
 * @type {Map<string, {build: View, section: string}>}
 */
const VIEWS = new Map([
  ['cluster', { build: cluster, section: 'cluster' }],
  ['topics', { build: topics, section: 'topics' }],
  ['records', { build: records, section: 'topics' }],
  ['partitions', { build: partitions, section: 'topics' }],
  ['settings', { build: settings, section: 'topics' }],
  ['heat', { build: heat, section: 'heat' }],
  ['groups', { build: groups, section: 'groups' }],
  ['group', { build: group, section: 'groups' }],
  ['clients', { build: clients, section: 'clients' }],
  ['client', { build: client, section: 'clients' }],
])

const main = /** @type {HTMLElement} */ (document.querySelector('main'))
let shown = { key: '', life: new AbortController() }

function show() {
  const key = link(viewName(), { topic: param('topic'), name: param('name') })
  if (key === shown.key) return
  const isFirst = shown.key === ''
  shown.life.abort()
  shown = { key, life: new AbortController() }

  const view = VIEWS.get(viewName())
  const lost = () => empty('There is no such view', h('a', { href: link('cluster') }, 'Go to the cluster'))
  main.replaceChildren(h('div', {}, view ? view.build(shown.life.signal) : lost()))
  document.title = [main.querySelector('h1')?.textContent, 'klamm'].filter(Boolean).join(' · ')
  const section = param('topic') === null ? view?.section : 'topics'
  for (const item of document.querySelectorAll('header nav a')) {
    item.ariaCurrent = item.getAttribute('href') === `#${section}` ? 'page' : null
  }
  if (!isFirst) {
    main.focus({ preventScroll: true })
    scrollTo(0, 0)
  }
}

// The next page is read from its top.
main.addEventListener('click', ({ target }) => {
  if (target instanceof Element && target.matches('.pager [href]')) target.closest('.paged')?.scrollIntoView()
})
addEventListener('hashchange', show)
show()
