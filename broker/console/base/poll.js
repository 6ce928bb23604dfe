// Asks again and again, gently.

import { followLink } from './link.js'

/** After a slow answer the pause is so many times as long, so that a page left open takes little of the broker. */
const REST_PER_WORK = 4
const MAX_PAUSE_MS = 15_000

/**
 * For each link, calls `begin`, and then repeats the step that it gives until that returns false. A step's signal ends
 * when the link changes. Steps never overlap, however fast a search is typed. Nothing is asked while the tab is hidden.
 * @param {AbortSignal} signal
 * @param {number} pauseMs
 * @param {() => (signal: AbortSignal) => Promise<boolean | void>} begin
 * @param {(error: Error | null) => void} report Told how each step went.
 * @returns {() => void} Begins again at once.
 */
export function poll(signal, pauseMs, begin, report) {
  let turn = new AbortController()
  /** @type {Promise<boolean | void | Error>} */
  let latest = Promise.resolve()
  const restart = async () => {
    turn.abort()
    turn = new AbortController()
    const [ended, step] = [AbortSignal.any([signal, turn.signal]), begin()]
    await latest
    while (!ended.aborted) {
      const began = performance.now()
      latest = step(ended).catch((/** @type {Error} */ error) => error)
      const outcome = await latest
      if (ended.aborted) return
      report(outcome instanceof Error ? outcome : null)
      if (outcome === false) return
      await rest(Math.min(Math.max(pauseMs, (performance.now() - began) * REST_PER_WORK), MAX_PAUSE_MS))
    }
  }
  followLink(signal, restart)
  return restart
}

/** @param {number} ms */
async function rest(ms) {
  await new Promise((resolve) => setTimeout(resolve, ms))
  if (document.hidden) await new Promise((resolve) => addEventListener('visibilitychange', resolve, { once: true }))
}
