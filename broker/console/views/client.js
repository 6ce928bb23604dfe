// One producer's batching, as the broker sees it and as the client reports it.

import { get } from '../base/api.js'
import { h } from '../base/dom.js'
import { byteRate, bytes, decimal, duration, perSecond, percent } from '../base/format.js'
import { param } from '../base/link.js'
import { advice } from '../parts/advice.js'
import { chart } from '../parts/chart.js'
import { heading, name, tiles } from '../parts/labels.js'
import { empty, live } from '../parts/notices.js'
import { activity } from './clients.js'

/** @import { Client, Reported, Routes, Seen } from '../replies.js' */

const MINUTE_MS = 60_000

/** @type {{title: string, format: import('../base/format.js').Format, seen?: keyof Seen, reported?: keyof Reported}[]} */
const CHARTS = [
  { title: 'Batch size', format: bytes, seen: 'batch_size_avg', reported: 'batch-size-avg' },
  {
    title: 'Records per request',
    format: decimal,
    seen: 'records_per_request_avg',
    reported: 'records-per-request-avg',
  },
  { title: 'Record size', format: bytes, seen: 'record_size_avg', reported: 'record-size-avg' },
  { title: 'Requests', format: perSecond, seen: 'request_rate', reported: 'request-rate' },
  { title: 'Requests in flight', format: decimal, seen: 'requests_in_flight', reported: 'requests-in-flight' },
  { title: 'Request latency', format: duration, seen: 'request_latency_avg_ms', reported: 'request-latency-avg' },
  { title: 'Time in the queue', format: duration, reported: 'record-queue-time-avg' },
  { title: 'Free buffer', format: bytes, reported: 'buffer-available-bytes' },
]

/** @param {AbortSignal} signal */
export function client(signal) {
  const id = param('name') ?? ''
  const load = async (/** @type {AbortSignal} */ signal) => {
    const client = (await get('clients', {}, signal)).clients.find((it) => it.client_id === id)
    if (!client) return empty('This client has not produced lately', 'Its charts appear here once it does.')
    const [history, advised] = await Promise.all([
      get('clients/history', { client: id }, signal),
      advice(signal, 'client', id),
    ])
    const silent =
      'This client pushes no telemetry (KIP-714), so the time in its queue and its free buffer are unknown.'
    return [
      tiles({
        State: activity(client),
        Records: perSecond(client.seen?.record_rate),
        Written: byteRate(client.seen?.byte_rate),
        'Records per batch': decimal(client.seen?.records_per_batch_avg),
        Compression: client.seen?.compressed_share ? `to ${percent(client.seen.compression_ratio)}` : 'none',
      }),
      advised,
      h('div', { class: 'charts' }, charts(client, history)),
      !history.reported.length && h('p', { class: 'faint' }, silent),
    ]
  }
  return [heading(name(id)), live(signal, load)]
}

/**
 * @param {Client} client
 * @param {Routes['clients/history']} history
 */
function charts(client, history) {
  const oldestMs = Math.max(1, ...[...history.seen, ...history.reported].map((sample) => sample.ago_ms))
  const spanMs = Math.ceil(oldestMs / MINUTE_MS) * MINUTE_MS
  return CHARTS.map(({ title, format, seen, reported }) => {
    /** @type {import('../parts/chart.js').Line[]} */
    const lines = []
    if (seen) {
      const points = history.seen.map((sample) => ({ agoMs: sample.ago_ms, value: sample[seen] }))
      lines.push({
        source: 'seen',
        now: client.seen?.[seen],
        points: seen === 'request_rate' ? withLulls(points) : points,
      })
    }
    if (reported && history.reported.length) {
      const points = history.reported.map((sample) => ({ agoMs: sample.ago_ms, value: sample[reported] }))
      lines.push({ source: 'reported', now: client.reported[reported], points })
    }
    return lines.length > 0 && chart(title, format, lines, spanMs)
  })
}

/**
 * The history leaves out the seconds without a request, in which a rate is zero, though an average is nothing.
 * @param {import('../parts/chart.js').Line['points']} points
 */
function withLulls(points) {
  const values = new Map(points.map(({ agoMs, value }) => [agoMs / 1000, value]))
  const seconds = Math.max(0, ...values.keys())
  return Array.from({ length: seconds }, (_, index) => seconds - index).map((ago) => ({
    agoMs: ago * 1000,
    value: values.get(ago) ?? 0,
  }))
}
