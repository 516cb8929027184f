import { expect, test } from 'vitest';
import type { ReachedNode } from '../../core/host/observation.js';
import { Api } from '../../activities/kubernetes/api.js';
import { pruneRecords } from '../../activities/snapshots/prune-records.js';
import { Session } from '../../activities/session.js';
import { error, Fault, findingsOf } from '../../core/finding.js';
import { nodeOf } from './support/hosts.js';

const DOWN = 'The connection to the server 127.0.0.1:6443 was refused - did you specify the right host or port?';

/** By server: what its kubectl says as it fails, '' if it works, or null if it has no API server. */
function cluster(...complaints: (string | null)[]) {
  const asked: string[] = [];
  const nodes = complaints.map((_, index) => nodeOf({ name: `cp-${index + 1}` }));
  const host = (node: (typeof nodes)[number]) => ({
    async run() {
      asked.push(node.name);
      const complaint = complaints[nodes.indexOf(node)];
      if (!complaint) return node.name;
      throw new Fault(error('script-failed', 'kubectl exited with status 1', '', { evidence: [complaint] }), true);
    },
  });
  const reached = nodes.map((node, at) => ({
    node,
    install: { distro: 'rke2' },
    seen: { runsApi: complaints[at] !== null },
  }));
  const session = Object.assign(new Session(), { host });
  const api = new Api(session, nodes, reached as ReachedNode[]);
  return { session, reached, asked, ask: () => api.run(['get']).catch((thrown) => findingsOf(thrown)[0]!.code) };
}

test('a server whose API is down, or that has none, is passed over, and not asked first again', async () => {
  const { asked, ask } = cluster(null, DOWN, '');
  expect([await ask(), await ask()]).toEqual(['cp-3', 'cp-3']);
  expect(asked).toEqual(['cp-2', 'cp-3', 'cp-3']);
});

test('a refusal is not put to the other servers, and silence from all is told apart from it', async () => {
  const refusing = cluster('Error from server (Forbidden): no', '');
  expect([await refusing.ask(), refusing.asked]).toEqual(['kubectl-failed', ['cp-1']]);
  expect(await cluster(DOWN, DOWN).ask()).toBe('api-unavailable');
});

test("records that no API server prunes are a warning, with each server's reason", async () => {
  const { session, reached } = cluster(DOWN, null, DOWN);
  const servers = reached.map((one) => ({ ...one, seen: { ...one.seen, service: { state: 'active' } } }));
  expect(await pruneRecords({ session, progress: () => undefined }, { servers })).toMatchObject([
    { code: 'not-pruned', severity: 'warning', evidence: [`cp-1: ${DOWN}`, `cp-3: ${DOWN}`] },
  ]);
});
