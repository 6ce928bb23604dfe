// Requests to klamm's JSON routes.

import { query } from './link.js'

/** @import { Routes } from '../replies.js' */
/** @import { Params } from './link.js' */

/**
 * The signal does not cut the request short, since klamm would work on it all the same. It only voids the reply.
 * @template {keyof Routes} Route
 * @param {Route} route
 * @param {Params} params
 * @param {AbortSignal} signal
 * @returns {Promise<Routes[Route]>}
 */
export async function get(route, params, signal) {
  const reply = await send(`api/${route}${query(params)}`, {})
  signal.throwIfAborted()
  return reply
}

/**
 * @param {string} topic
 * @param {object} record
 * @returns {Promise<{partition: number, offset: number}>}
 */
export function produce(topic, record) {
  const headers = { 'Content-Type': 'application/json' }
  return send(`api/records${query({ topic })}`, { method: 'POST', headers, body: JSON.stringify(record) })
}

/**
 * Fails with a message for the user.
 * @param {string} path
 * @param {RequestInit} options
 */
async function send(path, options) {
  // A path would inherit a name and password in the page's address, and fetch refuses those.
  const reply = await fetch(new URL(path, location.origin + location.pathname), options).catch(() => {
    throw new Error(`klamm does not answer at ${location.host}`)
  })
  const body = await reply.json().catch(() => null)
  if (reply.ok && body) return body
  throw new Error(body?.error ?? `the reply was ${reply.status} ${reply.statusText}, and no JSON`)
}
