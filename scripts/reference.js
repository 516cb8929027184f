// The text of docs/reference.md. Every cell comes from a schema, a declaration or a shipped runbook.
import { readdirSync, readFileSync } from 'node:fs';
import { format } from 'prettier';
import { parse } from 'yaml';
import { z } from 'zod';
import { code, table } from './markdown.js';

/** Code spans stay as they are. */
const prose = (text = '') => text.replace(/`[^`]*`|[<*]/g, (found) => (found.length > 1 ? found : `\\${found}`));

const isSecret = ({ anyOf }) => anyOf?.map(({ required }) => required).join() === 'env,file';

function typeOf(schema) {
  if (isSecret(schema)) return 'secret';
  if ('const' in schema) return code(schema.const);
  if (schema.enum) return schema.enum.length > 12 ? 'name' : schema.enum.map(code).join(', ');
  if (schema.anyOf || Array.isArray(schema.type)) {
    const choices = schema.anyOf ?? schema.type.map((type) => ({ type }));
    return [...new Set(choices.filter(({ type }) => type !== 'null').map(typeOf))].join(' or ');
  }
  return { string: 'text', object: 'map', array: 'list' }[schema.type] ?? schema.type ?? 'any';
}

const keyRows = ({ properties = {}, required = [] }) =>
  Object.entries(properties).map(([key, value]) => [
    code(key),
    typeOf(value),
    `${required.includes(key) ? 'Required. ' : ''}${prose(value.description)}`,
  ]);

const keys = (heading, schema) => `### ${heading}\n\n${table(['Key', 'Type', 'Notes'], keyRows(schema))}`;

/** The map among the forms that a value may take. */
const mapOf = (schema) => schema.anyOf.find(({ type }) => type === 'object');

/** What `list` gives for every choice of an action's inputs, and then what it gives only for some. */
function facts({ inputs }, list) {
  const choices = Object.entries(z.toJSONSchema(inputs).properties ?? {}).flatMap(([key, schema]) =>
    (schema.enum ?? (schema.type === 'boolean' ? [true, false] : [])).map((value) => ({ [key]: value })),
  );
  const lists = (choices.length ? choices : [{}]).map(list);
  const always = lists[0].filter((fact) => lists.every((other) => other.includes(fact)));
  const sometimes = lists.flatMap((own, index) =>
    own
      .filter((fact) => !always.includes(fact))
      .map((fact) => `${fact} (with ${code(Object.entries(choices[index])[0].join(': '))})`),
  );
  return [...always, ...sometimes].join(', ');
}

const WHERE = { node: '', seed: ' on the seed', servers: ' on all servers' };
const factText = (fact, on = 'node') => (fact === 'approval: given' ? 'an approval' : code(fact) + WHERE[on]);

function runsOn({ runsOn: roles, defaultNodes, oneAtATime }) {
  if (!roles.length) return 'once';
  if (roles.join() === 'seed') return 'seed';
  const otherwise = { seed: '; default: seed', nobody: '; default: once', invalid: '' }[defaultNodes];
  return `${roles.includes('agent') ? 'any' : roles.join(', ')}${otherwise}${oneAtATime ? '; never in parallel' : ''}`;
}

const actionRow = ([name, action]) => [
  code(name),
  prose(action.summary),
  runsOn(action),
  facts(action, (values) => action.needs?.(values).map(({ fact, on }) => factText(fact, on)) ?? []),
  facts(action, (values) => action.gives?.(values).map((fact) => factText(fact)) ?? []),
  action.effects.includes('changes') ? 'yes' : '',
  `${action.timeout}${action.timeoutGrowsWithSize ? '+' : ''}`,
];

const under = (name, rows) => rows.map((cells, index) => [index ? '' : code(name), ...cells]);

function shippedRunbooks() {
  const folder = new URL('../runbooks/', import.meta.url);
  return readdirSync(folder)
    .filter((name) => name.endsWith('.yaml'))
    .sort()
    .map((name) => parse(readFileSync(new URL(name, folder), 'utf8')));
}

/** `load` imports a module of the product: the built one for the script, and the source for its test. */
export async function reference(load) {
  const { clusterFileSchema } = await load('core/cluster/cluster-file');
  const { runbookSchema } = await load('core/runbook/schema');
  const { BUILT_IN_INPUTS, isRequired } = await load('core/runbook/inputs');
  const { ACTIONS } = await load('core/actions/index');
  const { CONDITIONS } = await load('core/conditions/index');

  const [cluster, runbook] = [z.toJSONSchema(clusterFileSchema), z.toJSONSchema(runbookSchema)];
  const { servers, ssh, paths, s3, schedules, notify } = cluster.properties;
  const { inputs, steps } = runbook.properties;
  const [actions, shipped] = [ACTIONS.map((action) => [action.name, action]), shippedRunbooks()];
  const inputRows = (specs) =>
    Object.entries(specs ?? {}).map(([name, spec]) => [
      code(name),
      spec.type,
      isRequired(spec) ? 'required' : [undefined, ''].includes(spec.default) ? '' : code(spec.default),
      prose(spec.description),
    ]);

  const blocks = [
    '# Reference',
    '`npm run schemas` writes this page from the schemas and the shipped runbooks. Change those, and not this.',
    '## Cluster file',
    '[The cluster file](cluster-file.md) has examples, and says what is discovered. A secret is `{ env: NAME }` or\n`{ file: PATH }`.',
    keys('Cluster', cluster),
    keys('Node', mapOf(servers.items)),
    keys('`ssh`', ssh),
    keys('`paths`', paths),
    keys('`s3`', s3),
    keys('Schedule', schedules.items),
    keys('`notify`', notify),
    '## Runbook file',
    '[Runbooks](runbooks.md) has an example, and the rules for inputs, roles and includes.',
    keys('Runbook', runbook),
    keys('Input', mapOf(inputs).additionalProperties),
    keys('Step', steps.items),
    keys('`retry`', steps.items.properties.retry),
    '## Actions',
    'An action that claims the cluster keeps other operations out. A timeout with + is granted once more for each whole GiB\nof the snapshot or database.',
    table(['Action', 'Does', 'Runs on', 'Needs', 'Gives', 'Claims', 'Timeout'], actions.map(actionRow)),
    '### Their values',
    table(
      ['Action', 'Key under `with`', 'Type', 'Notes'],
      actions.flatMap(([name, action]) => under(name, keyRows(z.toJSONSchema(action.inputs)))),
    ),
    '## Conditions',
    table(
      ['Condition', 'The node…'],
      Object.entries(CONDITIONS).map(([name, { means }]) => [code(name), prose(means)]),
    ),
    '## Shipped runbooks',
    table(
      ['Runbook', 'Does'],
      shipped.map(({ name, summary }) => [`[${code(name)}](../runbooks/${name}.yaml)`, prose(summary)]),
    ),
    '### Their inputs',
    table(
      ['Runbook', 'Input', 'Type', 'Default', 'Notes'],
      [
        ...inputRows(BUILT_IN_INPUTS).map((cells, index) => [index ? '' : 'every runbook', ...cells]),
        ...shipped.flatMap((one) => under(one.name, inputRows(one.inputs))),
      ],
    ),
  ];
  return format(blocks.join('\n\n'), { parser: 'markdown' });
}
