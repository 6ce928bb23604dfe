// Keys and values between text, base64, hex and bytes.

const BYTES_PER_LINE = 16
const CONTROL = /(?![\t\n\r])\p{Cc}/u

/** @typedef {{bytes: Uint8Array<ArrayBuffer>, text: string | null}} Data `text` is null unless the bytes are UTF-8. */

/**
 * From the two ways in which a record's JSON gives a key or a value.
 * @param {string | null | undefined} text
 * @param {string | undefined} base64
 * @returns {Data | null}
 */
export function decode(text, base64) {
  if (base64 !== undefined) return { bytes: Uint8Array.from(atob(base64), (it) => it.charCodeAt(0)), text: null }
  return text == null ? null : { bytes: new TextEncoder().encode(text), text }
}

/**
 * The text, unless the data is binary. Avro and Protobuf are often valid UTF-8, but hold control characters.
 * @param {Data} data
 */
export function readable({ text }) {
  return text === null || CONTROL.test(text) ? null : text
}

/** @param {Uint8Array} bytes */
export function hex(bytes) {
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, '0')).join(' ')
}

/**
 * Lines of a position, hex and ASCII.
 * @param {Uint8Array} bytes
 */
export function hexDump(bytes) {
  const lines = []
  for (let at = 0; at < bytes.length; at += BYTES_PER_LINE) {
    const line = bytes.subarray(at, at + BYTES_PER_LINE)
    const ascii = String.fromCharCode(...line).replace(/[^ -~]/g, '.')
    lines.push(`${at.toString(16).padStart(6, '0')}  ${hex(line).padEnd(BYTES_PER_LINE * 3)} ${ascii}`)
  }
  return lines.join('\n')
}

/**
 * Takes hex as people paste it: with spaces, commas, colons or `0x`.
 * @param {string} text
 */
export function hexToBase64(text) {
  const words = text.split(/[\s,:]+/).map((word) => word.replace(/^0x/i, ''))
  const wrong = words.find((word) => /[^\da-f]/i.test(word) || word.length % 2)
  if (wrong) throw new Error(`"${wrong.slice(0, 40)}" is not hex, which has two digits for each byte`)
  return btoa(words.join('').replace(/../g, (pair) => String.fromCharCode(parseInt(pair, 16))))
}
