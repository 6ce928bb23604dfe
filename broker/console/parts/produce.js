// The form that writes one record.

import { produce } from '../base/api.js'
import { hexToBase64 } from '../base/bytes.js'
import { h, patch } from '../base/dom.js'
import { labelled, select } from './controls.js'
import { failure } from './notices.js'
import { recordLink } from './record.js'

/**
 * @param {string} topic
 * @param {() => void} produced
 */
export function produceForm(topic, produced) {
  const key = h('input', { placeholder: 'none', spellcheck: 'false' })
  const keyForm = select({ text: 'Text', hex: 'Hex' })
  const value = h('textarea', { rows: 4, spellcheck: 'false' })
  const valueForm = select({ text: 'Text', hex: 'Hex', null: 'Null' })
  const headers = h('textarea', { rows: 2, placeholder: 'name=value, one on each line', spellcheck: 'false' })
  const partition = h('input', { type: 'number', min: 0, placeholder: 'by key' })
  const send = h('button', { class: 'primary' }, 'Send')
  const outcome = h('div', { role: 'status' })
  const form = h(
    'form',
    { class: 'card produce', 'aria-label': 'Produce' },
    [labelled('Key', key), labelled('Key as', keyForm), labelled('Value', value), labelled('Value as', valueForm)],
    [labelled('Headers', headers), labelled('To partition', partition), h('div', { class: 'controls' }, send, outcome)],
  )

  let isSending = false
  valueForm.onchange = () => (value.disabled = valueForm.value === 'null')
  form.onkeydown = (event) => {
    if (event.key === 'Enter' && (event.ctrlKey || event.metaKey)) form.requestSubmit()
  }
  form.onsubmit = async (event) => {
    event.preventDefault()
    if (isSending) return
    isSending = true
    patch(outcome, 'Sending…')
    try {
      const written = await produce(topic, {
        ...field('key', key.value ? keyForm.value : 'null', key.value),
        ...field('value', valueForm.value, value.value),
        headers: parseHeaders(headers.value),
        partition: partition.value ? partition.valueAsNumber : null,
      })
      const place = `partition ${written.partition} at offset ${written.offset}`
      patch(outcome, ['Written to ', h('a', { href: recordLink(topic, written) }, place)])
      produced()
    } catch (error) {
      patch(outcome, failure(/** @type {Error} */ (error)))
    }
    isSending = false
  }
  return form
}

/**
 * @param {string} name
 * @param {string} form
 * @param {string} typed
 */
function field(name, form, typed) {
  return form === 'hex' ? { [`${name}_base64`]: hexToBase64(typed) } : { [name]: form === 'null' ? null : typed }
}

/** @param {string} text */
function parseHeaders(text) {
  return text.split('\n').flatMap((line, index) => {
    if (!line.trim()) return []
    const [, key, value] = line.match(/^([^=:]+)[=:](.*)$/s) ?? []
    if (key === undefined || value === undefined) throw new Error(`line ${index + 1} of the headers is not name=value`)
    return { key: key.trim(), value: value.trim() }
  })
}
