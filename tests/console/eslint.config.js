// Paths are from the root of the checkout.

import js from '@eslint/js'
import globals from 'globals'

const MARKUP_SINKS = ['innerHTML', 'outerHTML', 'insertAdjacentHTML', 'setHTMLUnsafe', 'srcdoc']

export default [
  js.configs.recommended,
  { rules: { eqeqeq: ['error', 'smart'], 'prefer-const': 'error' } },
  {
    files: ['broker/console/**/*.js'],
    languageOptions: { globals: globals.browser },
    rules: {
      'no-restricted-properties': ['error', ...MARKUP_SINKS.map((property) => ({ property, message: 'Use h().' }))],
    },
  },
  // The tests hand some of their functions to the browser.
  { files: ['tests/console/**/*.js'], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
]
