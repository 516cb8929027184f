import { expect, test } from 'vitest';
import { onFirstServer } from '../../activities/first-server.js';
import { Session } from '../../activities/session.js';
import { Fault } from '../../core/finding.js';

async function tryAll(working: string) {
  const [session, asked] = [new Session(), []];
  session.redactor.remember('a-long-password');
  const servers = ['cp-1', 'cp-2', 'cp-3'].map((name) => ({ node: { name } }));
  const tried = await onFirstServer(session, servers, async ({ node }) => {
    asked.push(node.name);
    if (node.name !== working) throw Fault.of('script-failed', 'refused a-long-password', 'Try again.');
    return 'done';
  });
  return { ...tried, asked };
}

test('no server is asked after the one that did the work', async () => {
  expect(await tryAll('cp-2')).toEqual({ result: 'done', asked: ['cp-1', 'cp-2'] });
});

test("if all fail, each one's reason is given without its secrets", async () => {
  const { evidence, asked } = await tryAll('none');
  expect(evidence).toEqual(asked.map((name) => expect.stringMatching(`^${name}: refused (?!a-long-password)`)));
  expect(asked).toHaveLength(3);
});
