// Builds and updates elements. A string becomes a text node, and nothing here can parse it as markup.

/**
 * @typedef {Node | string | false | null | undefined | Children} Child
 * @typedef {Child[]} Children
 * @typedef {Record<string, string | number | boolean | null | undefined>} Attributes
 */

/**
 * An HTML element.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Children} children
 */
export function h(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children)
}

/**
 * An SVG element.
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} attributes
 * @param {Children} children
 */
export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children)
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Children} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === true) element.setAttribute(name, '')
    else if (value !== false && value != null) element.setAttribute(name, String(value))
  }
  append(element, children)
  return element
}

/**
 * @param {Element} parent
 * @param {Child} child
 */
function append(parent, child) {
  if (Array.isArray(child)) child.forEach((each) => append(parent, each))
  else if (child) parent.append(child)
}

/**
 * Gives `parent` this content by changing only what differs, so that focus and selection outlast a refresh. An element
 * may be kept in place of its match in `content`, so that must have no listeners.
 * @param {Element} parent
 * @param {Child} content
 */
export function patch(parent, content) {
  patchChildren(parent, h('div', {}, content))
}

/**
 * @param {Element} shown
 * @param {Element} wanted
 */
function patchChildren(shown, wanted) {
  const [olds, news] = [[...shown.childNodes], [...wanted.childNodes]]
  olds.slice(news.length).forEach((old) => old.remove())
  news.forEach((fresh, index) => {
    const old = olds[index]
    if (!old) {
      shown.append(fresh)
    } else if (old instanceof Element && fresh instanceof Element && old.tagName === fresh.tagName) {
      old.getAttributeNames().forEach((name) => fresh.hasAttribute(name) || old.removeAttribute(name))
      for (const { name, value } of fresh.attributes) {
        if (old.getAttribute(name) !== value) old.setAttribute(name, value)
      }
      patchChildren(old, fresh)
    } else if (!old.isEqualNode(fresh)) {
      old.replaceWith(fresh)
    }
  })
}
