// A key, a value or a header: in a line, and in full as JSON, text or hex.

import { hex, hexDump, readable } from '../base/bytes.js'
import { h } from '../base/dom.js'
import { bytes, visible } from '../base/format.js'
import { indent, isJson } from '../base/json.js'

/** @import { Data } from '../base/bytes.js' */

const MAX_PREVIEW_CHARACTERS = 300
/** Past these the browser would stall. */
const MAX_COLOURED_PIECES = 20_000
const MAX_HEX_BYTES = 64 << 10

/**
 * @param {Data | null} data
 * @param {number} maxCharacters
 */
export function inline(data, maxCharacters = MAX_PREVIEW_CHARACTERS) {
  if (!data?.bytes.length) return h('i', { class: 'faint' }, data ? '(empty)' : 'null')
  const text = readable(data)
  if (text === null) return h('span', { class: 'hex' }, hex(data.bytes.subarray(0, maxCharacters / 3)))
  return h('bdi', {}, visible(text.slice(0, maxCharacters)))
}

/**
 * @param {string} title
 * @param {Data | null} data
 * @param {number} size Of the whole, of which `data` may be the beginning.
 * @param {string} fileName
 */
export function inFull(title, data, size, fileName) {
  const head = h('div', { class: 'controls' }, h('h3', {}, title))
  if (!data?.bytes.length) return h('section', { 'aria-label': title }, head, size ? bytes(size) : inline(data))

  const pre = h('pre', { tabindex: 0 })
  const buttons = formsOf(data).map(([label, render]) => {
    const button = h('button', { type: 'button' }, label)
    button.onclick = () => {
      buttons.forEach((each) => (each.ariaPressed = String(each === button)))
      pre.replaceChildren(h('code', { class: label.toLowerCase() }, render()))
    }
    return button
  })
  buttons[0]?.click()
  const download = h('button', { type: 'button' }, 'Download')
  download.onclick = () => save(data, fileName)
  const isWhole = data.bytes.length === size
  const extent = isWhole ? bytes(size) : `the first ${bytes(data.bytes.length)} of ${bytes(size)}`
  head.append(h('span', { class: 'faint' }, extent), ...buttons, ...(isWhole ? [download] : []))
  return h('section', { 'aria-label': title }, head, pre)
}

/**
 * The best comes first.
 * @param {Data} data
 * @returns {[string, () => import('../base/dom.js').Child][]}
 */
function formsOf(data) {
  /** @type {[string, () => string]} */
  const asText = ['Text', () => visible((data.text ?? new TextDecoder().decode(data.bytes)).replaceAll('\r\n', '\n'))]
  const rest = data.bytes.length > MAX_HEX_BYTES ? `\n… only the first ${bytes(MAX_HEX_BYTES)} are shown as hex` : ''
  /** @type {[string, () => string]} */
  const asHex = ['Hex', () => hexDump(data.bytes.subarray(0, MAX_HEX_BYTES)) + rest]
  const text = readable(data)
  if (text === null) return [asHex, asText]
  return isJson(text) ? [['JSON', () => coloured(text)], asText, asHex] : [asText, asHex]
}

/** @param {string} json */
function coloured(json) {
  const pieces = indent(json)
  if (pieces.length > MAX_COLOURED_PIECES) return visible(pieces.map(({ text }) => text).join(''))
  return pieces.map(({ text, kind }) => (kind ? h('bdi', { class: `json-${kind}` }, visible(text)) : text))
}

/**
 * @param {Data} data
 * @param {string} fileName
 */
function save(data, fileName) {
  const href = URL.createObjectURL(new Blob([data.bytes], { type: 'application/octet-stream' }))
  h('a', { href, download: fileName }).click()
  URL.revokeObjectURL(href)
}
