// The text of docs/reference.md. Every entry comes from the command line, a schema, a declaration or a shipped runbook.
import { readdirSync, readFileSync } from 'node:fs';
import { format } from 'prettier';
import { parse } from 'yaml';
import { z } from 'zod';

const code = (text) => `\`${text}\``;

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

/** One item of a list, with the items that belong under it. */
function item(head, text, children = []) {
  const nested = children.map((child) => `\n  ${child}`).join('');
  return `- ${head}${text ? `: ${text}` : ''}${nested}`;
}

const typed = (name, ...notes) => `${code(name)} (${notes.filter(Boolean).join(', ')})`;

const keyItems = ({ properties = {}, required = [] }) =>
  Object.entries(properties).map(([key, value]) =>
    item(typed(key, typeOf(value), required.includes(key) && 'required'), prose(value.description)),
  );

const keys = (heading, schema) => `### ${heading}\n\n${keyItems(schema).join('\n')}`;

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

const ROLES = { seed: 'the seed', peer: 'peers', 'control-plane': 'control-planes', agent: 'agents' };

function runsOn({ runsOn: roles, defaultNodes, oneAtATime }) {
  if (!roles.length) return '';
  if (roles.join() === 'seed') return 'Runs on the seed.';
  const where = Object.keys(ROLES).every((role) => roles.includes(role))
    ? 'any node'
    : roles.map((role) => ROLES[role]).join(', ');
  const otherwise = { seed: ', by default the seed', nobody: ', or once', invalid: '' }[defaultNodes];
  return `Runs on ${where}${otherwise}${oneAtATime ? ', one at a time' : ''}.`;
}

function actionItem(action) {
  const needs = facts(action, (values) => action.needs?.(values).map(({ fact, on }) => factText(fact, on)) ?? []);
  const gives = facts(action, (values) => action.gives?.(values).map((fact) => factText(fact)) ?? []);
  const timeout = `${action.timeout}${action.timeoutGrowsWithSize ? '+' : ''}`;
  const sentences = [
    `${prose(action.summary)}.`,
    runsOn(action),
    needs && `Needs ${needs}.`,
    gives && `Gives ${gives}.`,
  ];
  return item(
    typed(action.name, timeout, action.effects.includes('changes') && 'claims'),
    sentences.filter(Boolean).join(' '),
    keyItems(z.toJSONSchema(action.inputs)),
  );
}

function commandItem(command, group = '') {
  const name = group + command.name();
  const children = command.commands.map((child) => commandItem(child, `${name} `));
  const usage = children.length ? name : command.usage().replace('[options]', name);
  const flags = command.options
    .filter(({ long }) => long !== '--json')
    .map(({ short, long }) => code(short ? `${short}/${long}` : long));
  return item(
    code(usage),
    `${command.description()}.${flags.length ? ` Options: ${flags.join(', ')}.` : ''}`,
    children,
  );
}

const codeList = (section) =>
  Object.entries(section)
    .map(([name, entry]) => code(name) + (entry.includes('error:waivable') ? '†' : ''))
    .join(', ');

function shippedRunbooks() {
  const folder = new URL('../runbooks/', import.meta.url);
  return readdirSync(folder)
    .filter((name) => name.endsWith('.yaml'))
    .sort()
    .map((name) => parse(readFileSync(new URL(name, folder), 'utf8')));
}

/** `load` imports a module of the product: the built one for the script, and the source for its test. */
export async function reference(load) {
  const { commandLine } = await load('cli/main');
  const { clusterFileSchema } = await load('core/cluster/cluster-file');
  const { runbookSchema } = await load('core/runbook/schema');
  const { BUILT_IN_INPUTS, isRequired } = await load('core/runbook/inputs');
  const { ACTIONS } = await load('core/actions/index');
  const { CONDITIONS } = await load('core/conditions/index');
  const { FINDING_CODES } = await load('core/finding-codes');

  const [cluster, runbook] = [z.toJSONSchema(clusterFileSchema), z.toJSONSchema(runbookSchema)];
  const { servers, ssh, paths, s3, schedules, notify } = cluster.properties;
  const { inputs, steps } = runbook.properties;
  const inputItems = (specs) =>
    Object.entries(specs ?? {}).map(([name, spec]) => {
      const hasDefault = ![undefined, ''].includes(spec.default);
      const need = isRequired(spec) ? 'required' : hasDefault && `default ${code(spec.default)}`;
      return item(typed(name, spec.type, need), prose(spec.description));
    });
  const runbookItem = ({ name, summary, inputs }) =>
    item(`[${code(name)}](../runbooks/${name}.yaml)`, prose(summary), inputItems(inputs));

  const blocks = [
    '# Reference',
    '`npm run schemas` writes this page from the source. Change that, and not this.',
    '## Commands',
    "Each command's `--help` explains its options, and has examples. Every command takes\n[`--json`](runbooks.md#json-output), and has the same [exit codes](on-call.md#exit-codes).",
    commandLine()
      .commands.map((command) => commandItem(command))
      .join('\n'),
    '## Shipped runbooks',
    'Give an input with `--set NAME=VALUE`. Every runbook takes these:',
    inputItems(BUILT_IN_INPUTS).join('\n'),
    'These are the runbooks, each with its own inputs:',
    shippedRunbooks().map(runbookItem).join('\n'),
    '## Cluster file',
    '[The cluster file](cluster-file.md) has examples. A secret is `{ env: NAME }` or `{ file: PATH }`.',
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
    "After each action's name come its timeout, and whether it claims the cluster. A timeout with + is granted once more for\neach whole GiB of data. An action runs once, unless its nodes are named. Under it are the keys that it takes in `with`.",
    ACTIONS.map(actionItem).join('\n'),
    '## Conditions',
    Object.entries(CONDITIONS)
      .map(([name, { means }]) => item(code(name), `The node ${prose(means)}.`))
      .join('\n'),
    '## Finding codes',
    'An **error** means that going on could lose data, leak a secret or give a wrong result. After a **warning** the run is\nsafe, but somebody should act. An **info** needs no action.',
    '`requorum explain CODE` says what a code means, and `requorum explain` lists all meanings. `--set accept=CODE,CODE` lets a\nrun go on in spite of the errors that are marked † here. `--yes` only answers the approval, and accepts no error.',
    ...Object.entries(FINDING_CODES).map(([title, section]) => `**${title}:** ${codeList(section)}`),
  ];
  return format(blocks.join('\n\n'), { parser: 'markdown' });
}
