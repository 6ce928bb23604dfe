// All that a view shows follows from the link, which reads `#view?name=value`.

/** @typedef {Record<string, string | number | null | undefined>} Params A parameter without a value is left out. */

/** @param {Params} params */
export function query(params) {
  const given = Object.entries(params).flatMap(([name, value]) => (value == null ? [] : [[name, String(value)]]))
  return given.length ? `?${new URLSearchParams(given)}` : ''
}

/**
 * @param {string} view
 * @param {Params} params
 */
export function link(view, params = {}) {
  return `#${view}${query(params)}`
}

export function viewName() {
  return location.hash.slice(1).split('?')[0] || 'cluster'
}

/** @returns {Record<string, string>} */
export function params() {
  return Object.fromEntries(new URLSearchParams(location.hash.replace(/^[^?]*/, '')))
}

/** @param {string} name */
export function param(name) {
  return params()[name] ?? null
}

/**
 * The present link with some parameters changed.
 * @param {Params} changes
 */
export function amended(changes) {
  return link(viewName(), { ...params(), ...changes })
}

/**
 * Calls `follow` now, and after each change of the link.
 * @param {AbortSignal} signal
 * @param {() => void} follow
 */
export function followLink(signal, follow) {
  addEventListener('hashchange', follow, { signal })
  follow()
}
