// Shows when a change to the workflow code keeps open runs from replaying. Workers then replace those runs, which is safe
// but not free, so such a change belongs in the changelog.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { gunzipSync } from 'node:zlib';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { expect, test } from 'vitest';

const FOLDER = fileURLToPath(new URL('../fixtures/histories/', import.meta.url));
const workflowBundle = { codePath: fileURLToPath(new URL('../../dist/workflow-bundle.js', import.meta.url)) };
const files = existsSync(FOLDER) ? readdirSync(FOLDER, { recursive: true, encoding: 'utf8' }) : [];
const names = files.filter((name) => name.endsWith('.json.gz'));

Runtime.install({ logger: new DefaultLogger('ERROR') });

async function failuresOf(texts: Record<string, string>) {
  const histories = Object.entries(texts).map(([workflowId, text]) => ({ workflowId, history: JSON.parse(text) }));
  const failures: Record<string, string | undefined> = {};
  for await (const { workflowId, error } of Worker.runReplayHistories({ workflowBundle }, histories))
    failures[workflowId] = error?.name;
  return failures;
}

test('every recorded history replays, and one with another step does not', async () => {
  const texts = Object.fromEntries(names.map((name) => [name, gunzipSync(readFileSync(FOLDER + name)).toString()]));
  const restore = Object.values(texts).find((text) => text.includes('"name":"wipe-db"'));
  expect(restore, 'record histories with RECORD_HISTORIES, as CONTRIBUTING.md says').toBeDefined();
  const altered = restore?.replace('"name":"wipe-db"', '"name":"killall"') ?? '';

  expect(await failuresOf({ ...texts, altered })).toStrictEqual({
    ...Object.fromEntries(names.map((name) => [name, undefined])),
    altered: 'DeterminismViolationError',
  });
});
