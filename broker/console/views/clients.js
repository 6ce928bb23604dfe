// The list of producing clients.

import { get } from '../base/api.js'
import { byteRate, bytes, decimal, duration, perSecond } from '../base/format.js'
import { param } from '../base/link.js'
import { advice } from '../parts/advice.js'
import { searchBox } from '../parts/controls.js'
import { badge, gauge, heading, nameLink } from '../parts/labels.js'
import { empty, live } from '../parts/notices.js'
import { largest, pagedTable } from '../parts/table.js'

/** @import { Client } from '../replies.js' */

const PAGE_ROWS = 50
/** The figures of a client that has been quiet for longer are those of its last ten seconds of work. */
const IDLE_MS = 10_000

/** @param {AbortSignal} signal */
export function clients(signal) {
  const load = async (/** @type {AbortSignal} */ signal) => {
    const [{ clients }, advised] = await Promise.all([get('clients', {}, signal), advice(signal, 'client')])
    if (!clients.length) return empty('No producers lately', 'A client appears here by its id once it produces.')
    const search = (param('search') ?? '').trim().toLowerCase()
    const found = clients.filter((client) => client.client_id.toLowerCase().includes(search))
    if (!found.length) return empty('No client matches')
    if (param('sort') === 'rate') found.sort((a, b) => (b.seen?.byte_rate ?? 0) - (a.seen?.byte_rate ?? 0))
    const asked = Number(param('skip'))
    const skip = asked > 0 && asked < found.length ? asked : 0
    const rows = found.slice(skip, skip + PAGE_ROWS)
    return [pagedTable(columns(rows), { total: found.length, skip, limit: PAGE_ROWS, rows }), advised]
  }
  return [heading('Clients', searchBox(signal, 'Find a client')), live(signal, load)]
}

/** @param {Client} client */
export function activity({ idle_ms }) {
  return idle_ms < IDLE_MS ? badge('producing', 'good') : badge(`idle for ${duration(idle_ms)}`)
}

/**
 * @param {Client[]} rows
 * @returns {import('../parts/table.js').Column<Client>[]}
 */
function columns(rows) {
  const busiest = largest(rows, ({ seen }) => seen?.byte_rate)
  return [
    { title: 'Client', sort: 'name', text: (client) => nameLink('client', client.client_id) },
    { title: 'State', text: activity },
    { title: 'Records', figure: ({ seen }) => perSecond(seen?.record_rate) },
    { title: 'Records per batch', figure: ({ seen }) => decimal(seen?.records_per_batch_avg) },
    { title: 'Batch size', figure: ({ seen }) => bytes(seen?.batch_size_avg) },
    { title: 'Latency', figure: ({ seen }) => duration(seen?.request_latency_avg_ms) },
    {
      title: 'Written',
      sort: 'rate',
      figure: ({ seen }) => gauge(byteRate(seen?.byte_rate), seen?.byte_rate, busiest),
    },
  ]
}
