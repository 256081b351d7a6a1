import js from '@eslint/js';
import globals from 'globals';

export default [
  { ignores: ['build*/'] },
  js.configs.recommended,
  {
    rules: {
      eqeqeq: 'error',
      'no-shadow': 'error',
      'no-throw-literal': 'error',
      'no-var': 'error',
      'object-shorthand': 'error',
      'prefer-const': 'error',
    },
  },
  { ignores: ['src/console/**'], languageOptions: { globals: globals.nodeBuiltin } },
  { files: ['src/console/**'], languageOptions: { globals: globals.browser } },
];
