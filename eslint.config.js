import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import ts from 'typescript-eslint';
import { noCycles } from './scripts/no-cycles.js';

// Imports run one way. Each layer lists the layers that it may use.
const layers = {
  cli: ['client', 'worker', 'activities', 'remote', 'snapshot', 'core'],
  client: ['worker', 'activities', 'remote', 'core'],
  worker: ['activities', 'remote', 'snapshot', 'core'],
  activities: ['remote', 'snapshot', 'core'],
  remote: ['core'],
  snapshot: ['core'],
  workflows: ['core'],
  core: [],
  lab: [],
};

const outside = (layer, allowed) =>
  Object.keys(layers)
    .filter((other) => other !== layer && !allowed.includes(other))
    .map((other) => ({
      regex: `^(\\.\\./)+${other}/`,
      message: `${layer}/ may not import ${other}/.`,
      allowTypeImports: layer === 'workflows' && other === 'activities',
    }));

const noIo = {
  regex: '^(node:(?!crypto$|path$|querystring$|zlib$)|ssh2|etcd3|@aws-sdk|@temporalio)',
  message: 'core/ does no I/O.',
};

const product = Object.keys(layers).filter((layer) => layer !== 'lab');

const restrict = (files, patterns) => ({
  files,
  rules: { '@typescript-eslint/no-restricted-imports': ['error', { patterns }] },
});

export default defineConfig(
  { ignores: ['dist/'] },
  js.configs.recommended,
  ts.configs.recommended,
  {
    files: ['**/*.js'],
    languageOptions: {
      globals: Object.fromEntries(Object.getOwnPropertyNames(globalThis).map((name) => [name, 'readonly'])),
    },
  },
  {
    files: Object.keys(layers).map((layer) => `${layer}/**/*.ts`),
    extends: [ts.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
    rules: {
      '@typescript-eslint/switch-exhaustiveness-check': ['error', { considerDefaultExhaustiveForUnions: true }],
    },
  },
  {
    files: product.map((layer) => `${layer}/**/*.ts`),
    plugins: { requorum: { rules: { 'no-cycles': noCycles(import.meta.dirname, product) } } },
    rules: { 'requorum/no-cycles': 'error', '@typescript-eslint/no-non-null-assertion': 'error' },
  },
  Object.entries(layers).map(([layer, allowed]) =>
    restrict([`${layer}/**/*.ts`], [...outside(layer, allowed), ...(layer === 'core' ? [noIo] : [])]),
  ),
  {
    files: Object.keys(layers).map((layer) => `${layer}/**/*.ts`),
    // A waiver is a person's stated choice, and the other two only look.
    ignores: ['core/preflight/waivers.ts', 'core/doctor/outlook.ts', 'core/logs/signature.ts'],
    rules: {
      'no-restricted-syntax': [
        'error',
        {
          selector: "Property[key.name='severity'][value.value='warning']",
          message: 'Use warning(), with a code from core/finding-codes.ts.',
        },
      ],
    },
  },
  restrict(['cli/commands/demo.ts', 'cli/commands/lab.ts'], outside('cli', [...layers.cli, 'lab'])),
);
