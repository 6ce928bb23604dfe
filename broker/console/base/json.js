// Indents JSON without parsing its values, which would round big numbers and drop repeated keys.

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[{[]\s*[}\]]|[{}[\],:]|[^\s{}[\],:"]+/g
/** Deeper levels are not indented further, or the text would grow with the square of the depth. */
const MAX_DEPTH = 32

/** @typedef {{text: string, kind?: 'name' | 'string' | 'literal'}} Piece */

/**
 * Whether it is a JSON object or array.
 * @param {string} text
 */
export function isJson(text) {
  try {
    JSON.parse(text)
    return /^\s*[{[]/.test(text)
  } catch {
    return false
  }
}

/**
 * @param {string} json
 * @returns {Piece[]}
 */
export function indent(json) {
  const tokens = json.match(TOKEN) ?? []
  let depth = 0
  const newline = (/** @type {number} */ step) => `\n${'  '.repeat(Math.min((depth += step), MAX_DEPTH))}`
  return tokens.map((text, index) => {
    if (text === '{' || text === '[') return { text: text + newline(1) }
    if (text === '}' || text === ']') return { text: newline(-1) + text }
    if (text === ',') return { text: text + newline(0) }
    if (text === ':') return { text: ': ' }
    if (text.startsWith('"')) return { text, kind: tokens[index + 1] === ':' ? 'name' : 'string' }
    return /^[{[]/.test(text) ? { text: text.replace(/\s/g, '') } : { text, kind: 'literal' }
  })
}
