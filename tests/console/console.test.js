// The console in headless Chromium. One file runs all tests, so that they share a browser.

import { after, describe } from 'node:test'
import { browser } from './browser.js'
import clients from './views/clients.js'
import cluster from './views/cluster.js'
import groups from './views/groups.js'
import heat from './views/heat.js'
import hostile from './views/hostile.js'
import produce from './views/produce.js'
import records from './views/records.js'
import secured from './views/secured.js'
import topics from './views/topics.js'

// Tests spend much of their time waiting for a view's next refresh, so suites overlap. Each has a klamm of its own.
describe('the console', { concurrency: 2 }, () => {
  after(() => browser.close())
  const suites = { cluster, topics, heat, records, produce, groups, clients, hostile, secured }
  for (const [name, tests] of Object.entries(suites)) {
    describe(name, { concurrency: 1 }, tests)
  }
})
