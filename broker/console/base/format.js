// Numbers, times and other people's text, as they are shown.

/** @typedef {(value: number | null | undefined) => string} Format */

export const UNKNOWN = '–'

const WHOLE = new Intl.NumberFormat('en', { maximumFractionDigits: 0 })
const ROUGH = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 })
const BYTE_UNITS = ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB']
/** Control characters but tab and newline, and those that take no room or reorder the text around them. */
const UNSEEN = /(?![\t\n])[\p{Cc}\p{Bidi_Control}\u200b\u2028\u2029\ufeff]/gu

/**
 * @param {(value: number) => string} format
 * @returns {Format}
 */
const orUnknown = (format) => (value) => (value == null ? UNKNOWN : format(value))

export const count = orUnknown(WHOLE.format)
/** An id or an offset, as a user would type it. */
export const plain = orUnknown(String)
export const decimal = orUnknown((value) => (value >= 100 ? WHOLE : ROUGH).format(Math.round(value * 100) / 100))
export const perSecond = orUnknown((value) => `${decimal(value)}/s`)
export const percent = orUnknown((value) => `${count(value * 100)}%`)

export const bytes = orUnknown((value) => {
  const power = Math.min(Math.floor(Math.log2(Math.max(value, 1)) / 10), BYTE_UNITS.length - 1)
  return `${power ? decimal(value / 1024 ** power) : count(value)} ${BYTE_UNITS[power]}`
})

export const byteRate = orUnknown((value) => `${bytes(value)}/s`)

export const duration = orUnknown((ms) => {
  if (ms < 1000) return `${decimal(ms)} ms`
  if (ms < 120_000) return `${ms < 10_000 ? decimal(ms / 1000) : count(ms / 1000)} s`
  return ms < 7_200_000 ? `${count(ms / 60_000)} min` : `${count(ms / 3_600_000)} h`
})

/**
 * @param {number} number
 * @param {string} noun
 */
export function plural(number, noun) {
  return `${count(number)} ${noun}${number === 1 ? '' : 's'}`
}

/**
 * In the browser's time zone, as a `datetime-local` input takes it. Empty for what no calendar holds.
 * @param {number} ms
 */
export function localTime(ms) {
  const shifted = new Date(ms - new Date(ms).getTimezoneOffset() * 60_000)
  return ms < 0 || Number.isNaN(shifted.getTime()) ? '' : shifted.toISOString().slice(0, -1)
}

/**
 * Spells out the characters that would hide, or would disturb their neighbours.
 * @param {string} text
 */
export function visible(text) {
  return text.replace(UNSEEN, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`)
}
